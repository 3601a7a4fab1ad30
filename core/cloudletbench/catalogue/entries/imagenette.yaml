title: Imagenette
tasks: [classification]
url: https://github.com/fastai/imagenette
licence: Not checked
citation: Howard, Imagenette
layout: SPLIT/WORDNET_ID/*.JPEG
repeats: [imagenet]
classesFrom: torchvision 0.29.1, datasets/imagenette.py
classesOf: imagenet
subset: [
  n01440764, n02102040, n02979186, n03000684, n03028079, n03394916, n03417042, n03425413, n03445777,
  n03888257,
]
