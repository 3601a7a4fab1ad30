title: Pascal VOC 2012, boxes
tasks: [detection]
url: https://www.robots.ox.ac.uk/~vgg/projects/pascal/VOC/
licence: Not checked
citation: >-
  Everingham, Van Gool, Williams, Winn and Zisserman, The PASCAL Visual Object Classes (VOC) Challenge, IJCV
  2010
layout: JPEGImages/, Annotations/ and ImageSets/Main/
classesFrom: torchvision 0.29.1, models/_meta.py
numberings:
  from0: 0
  from1: 1
labels: [
  [airplane, aeroplane], bicycle, bird, boat, bottle, bus, car, cat, chair, cow, dining table, dog, horse,
  [motorcycle, motorbike], person, potted plant, sheep, [couch, sofa], train, [tv, tvmonitor],
]
