title: Cityscapes
tasks: [segmentation]
url: https://www.cityscapes-dataset.com/
licence: Not checked
citation: Cordts et al., The Cityscapes Dataset for Semantic Urban Scene Understanding, CVPR 2016
layout: leftImg8bit/SPLIT/CITY/ and gtFine/SPLIT/CITY/
classesFrom: torchvision 0.29.1, datasets/cityscapes.py
numberings:
  from0: 0
  ids: [7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33]
void:
  ids: [0, 1, 2, 3, 4, 5, 6, 9, 10, 14, 15, 16, 18, 29, 30, 34]
labels: [
  road, sidewalk, building, wall, fence, pole, traffic light, traffic sign, vegetation, terrain, sky, person,
  rider, car, truck, bus, train, motorcycle, bicycle,
]
