title: Kuzushiji-MNIST
tasks: [classification]
url: https://github.com/rois-codh/kmnist
licence: Not checked
citation: Clanuwat et al., Deep Learning for Classical Japanese Literature, 2018
layout: train-images-idx3-ubyte.gz and t10k-images-idx3-ubyte.gz, with their labels
classesFrom: torchvision 0.29.1, datasets/mnist.py
labels:
  - [hiragana o, o]
  - [hiragana ki, ki]
  - [hiragana su, su]
  - [hiragana tsu, tsu]
  - [hiragana na, na]
  - [hiragana ha, ha]
  - [hiragana ma, ma]
  - [hiragana ya, ya]
  - [hiragana re, re]
  - [hiragana wo, wo]
