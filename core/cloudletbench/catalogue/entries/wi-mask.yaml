title: Face Mask Detection, by Wobot Intelligence
tasks: [detection]
url: https://www.kaggle.com/datasets/wobotintelligence/face-mask-detection-dataset
licence: Not checked
citation: Wobot Intelligence, Face Mask Detection Dataset
layout: A COCO JSON file beside its images
note: >-
  Its own annotations are not read: convert them to COCO's, VOC's or YOLO's form first. EdgeVisionBench uses
  the first two classes.
classesFrom: LINC-BIT/EdgeVisionBench, wi_mask.py, and scripts on GitHub that read its annotations
numberings: {}
labels: [
  face with mask, face no mask, face with mask incorrect, face other covering, mask colorful, mask surgical,
  scarf bandana, eyeglasses, helmet, face shield, sunglasses, hood, hat, goggles, hair net, hijab niqab,
  other, gas mask, balaclava ski mask, turban,
]
