title: Imagewoof
tasks: [classification]
url: https://github.com/fastai/imagenette
licence: Not checked
citation: Howard, Imagenette
layout: SPLIT/WORDNET_ID/*.JPEG
repeats: [imagenet]
classesFrom: LINC-BIT/EdgeVisionBench, imagewoof.py
classesOf: imagenet
numberings: {}
subset: [
  n02086240, n02087394, n02088364, n02089973, n02093754, n02096294, n02099601, n02105641, n02111889,
  n02115641,
]
