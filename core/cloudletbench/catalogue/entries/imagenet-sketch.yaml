title: ImageNet-Sketch
tasks: [classification]
url: https://github.com/HaohanWang/ImageNet-Sketch
licence: Not checked
citation: >-
  Wang, Ge, Lipton and Xing, Learning Robust Global Representations by Penalizing Local Predictive Power,
  NeurIPS 2019
layout: WORDNET_ID/*.JPEG
classesOf: imagenet
