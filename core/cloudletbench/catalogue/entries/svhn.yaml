title: SVHN, cropped digits
tasks: [classification]
url: http://ufldl.stanford.edu/housenumbers/
licence: Not checked
citation: Netzer et al., Reading Digits in Natural Images with Unsupervised Feature Learning, 2011
layout: train_32x32.mat and test_32x32.mat
note: Its files write 10 for the digit 0. extra_32x32.mat is not used.
classesFrom: torchvision 0.29.1, datasets/svhn.py
classesOf: mnist
numberings:
  from0: 0
  mat: [10, 1, 2, 3, 4, 5, 6, 7, 8, 9]
