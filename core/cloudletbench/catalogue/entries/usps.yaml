title: USPS
tasks: [classification]
url: https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass.html#usps
licence: Not checked
citation: Hull, A Database for Handwritten Text Recognition Research, TPAMI 1994
layout: IDX files or CLASS/*.png
note: >-
  LIBSVM's usps.bz2 is not read directly: give zoo: {name: USPS} beside dataset. It numbers the digits from 1.
read: some
classesFrom: torchvision 0.29.1, datasets/usps.py
classesOf: mnist
numberings:
  from0: 0
  from1: 1
