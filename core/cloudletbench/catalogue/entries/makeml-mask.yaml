title: Face Mask Detection, by MakeML
tasks: [detection]
url: https://www.kaggle.com/datasets/andrewmvd/face-mask-detection
licence: Not checked
citation: MakeML, Mask Dataset
layout: images/*.png and annotations/*.xml
classesFrom: LINC-BIT/EdgeVisionBench, makeml_mask.py, and scripts on GitHub that read its annotations
numberings: {}
labels:
  - [face with mask, with_mask]
  - [face no mask, without_mask]
  - [face with mask incorrect, mask_weared_incorrect]
