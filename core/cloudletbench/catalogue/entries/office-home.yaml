title: Office-Home
tasks: [classification]
url: http://hemanthdv.org/OfficeHome-Dataset/
licence: Not checked
citation: >-
  Venkateswara, Eusebio, Chakraborty and Panchanathan, Deep Hashing Network for Unsupervised Domain
  Adaptation, CVPR 2017
layout: DOMAIN/CLASS/*.jpg
domains: [art, clipart, product, [real_world, real]]
classesFrom: thuml/Transfer-Learning-Library, officehome.py
numberings: {}
labels: [
  alarm clock, backpack, batteries, bed, [bicycle, Bike], bottle, bucket, calculator, calendar,
  [candle, Candles], chair, clipboards, computer, couch, curtains, desk lamp, drill, eraser, exit sign, fan,
  file cabinet, flipflops, [flower, Flowers], folder, fork, [eyeglasses, Glasses], hammer, helmet, kettle,
  keyboard, [knife, Knives], lamp shade, laptop, marker, monitor, mop, mouse, mug, [paper notebook, Notebook],
  oven, [frying pan, Pan], paper clip, pen, pencil, postit notes, printer, push pin, radio, refrigerator,
  ruler, scissors, screwdriver, shelf, sink, [sneaker, Sneakers], [soda can, Soda], speaker, spoon, table,
  telephone, toothbrush, toys, trash can, [tv, TV], webcam,
]
