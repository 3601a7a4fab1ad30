title: Pascal VOC 2007, boxes
tasks: [detection]
url: https://www.robots.ox.ac.uk/~vgg/projects/pascal/VOC/
licence: Not checked
citation: >-
  Everingham, Van Gool, Williams, Winn and Zisserman, The PASCAL Visual Object Classes (VOC) Challenge, IJCV
  2010
layout: JPEGImages/, Annotations/ and ImageSets/Main/
classesOf: voc2012
