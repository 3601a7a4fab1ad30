title: MNIST
tasks: [classification]
url: http://yann.lecun.com/exdb/mnist/
licence: CC BY-SA 3.0, by Keras's documentation
citation: LeCun, Cortes and Burges, MNIST handwritten digit database
layout: train-images-idx3-ubyte.gz and t10k-images-idx3-ubyte.gz, with their labels
read: some
classesFrom: torchvision 0.29.1, datasets/mnist.py
labels:
  - ["0", "0 - zero"]
  - ["1", "1 - one"]
  - ["2", "2 - two"]
  - ["3", "3 - three"]
  - ["4", "4 - four"]
  - ["5", "5 - five"]
  - ["6", "6 - six"]
  - ["7", "7 - seven"]
  - ["8", "8 - eight"]
  - ["9", "9 - nine"]
