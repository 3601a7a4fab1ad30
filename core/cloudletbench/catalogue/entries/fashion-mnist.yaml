title: Fashion-MNIST
tasks: [classification]
url: https://github.com/zalandoresearch/fashion-mnist
licence: Not checked
citation: Xiao, Rasul and Vollgraf, Fashion-MNIST, 2017
layout: train-images-idx3-ubyte.gz and t10k-images-idx3-ubyte.gz, with their labels
classesFrom: torchvision 0.29.1, datasets/mnist.py
labels: [
  [t-shirt, T-shirt/top], [pants, Trouser], [sweater, Pullover], dress, coat, sandal, shirt, sneaker, bag,
  ankle boot,
]
