title: Watercolor2k
tasks: [detection]
url: https://naoto0804.github.io/cross_domain_detection/
licence: Not checked
citation: >-
  Inoue et al., Cross-Domain Weakly-Supervised Object Detection through Progressive Domain Adaptation, CVPR
  2018
layout: JPEGImages/, Annotations/ and ImageSets/Main/
classesFrom: thuml/Transfer-Learning-Library, object_detection/__init__.py
classesOf: voc2012
numberings: {}
subset: [bicycle, bird, car, cat, dog, person]
