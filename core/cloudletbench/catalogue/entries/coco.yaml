title: COCO 2017
tasks: [detection, segmentation]
url: https://cocodataset.org/#download
licence: Each image has its own, mostly non-commercial
citation: 'Lin et al., Microsoft COCO: Common Objects in Context, ECCV 2014'
layout: annotations/instances_SPLIT2017.json with SPLIT2017/*.jpg
read: some
classesFrom: instances_val2017.json; torchvision 0.29.1, models/_meta.py
numberings:
  from0: 0
  ids: [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 27, 28, 31, 32, 33,
    34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60,
    61, 62, 63, 64, 65, 67, 70, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 84, 85, 86, 87, 88, 89, 90,
  ]
labels: [
  person, bicycle, car, [motorcycle, motorbike], [airplane, aeroplane], bus, train, truck, boat,
  traffic light, fire hydrant, stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant,
  bear, zebra, giraffe, backpack, umbrella, handbag, tie, suitcase, frisbee, skis, snowboard, sports ball,
  kite, baseball bat, baseball glove, skateboard, surfboard, tennis racket, bottle, wine glass, cup, fork,
  knife, spoon, bowl, banana, apple, sandwich, orange, broccoli, carrot, hot dog, pizza, donut, cake, chair,
  [couch, sofa], potted plant, bed, dining table, toilet, [tv, tvmonitor], laptop, mouse, remote, keyboard,
  cell phone, microwave, oven, toaster, sink, refrigerator, book, clock, vase, scissors, teddy bear,
  hair drier, toothbrush,
]
