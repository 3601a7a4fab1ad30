title: VisDA-2017
tasks: [classification]
url: http://ai.bu.edu/visda-2017/
licence: Not checked
citation: 'Peng et al., VisDA: The Visual Domain Adaptation Challenge, 2017'
layout: train/CLASS/*.png and validation/CLASS/*.jpg
note: >-
  Its folder train is the domain synthetic, and validation is real. The domain test needs the image_list.txt
  that has labels.
domains: [[synthetic, train], [real, validation]]
extraDomains: [test]
classesFrom: thuml/Transfer-Learning-Library, visda2017.py
labels: [
  [airplane, aeroplane], bicycle, bus, car, horse, knife, motorcycle, person, plant, skateboard, train, truck,
]
