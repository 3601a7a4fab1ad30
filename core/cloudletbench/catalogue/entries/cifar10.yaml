title: CIFAR-10
tasks: [classification]
url: https://www.cs.toronto.edu/~kriz/cifar.html
licence: Not checked
citation: Krizhevsky, Learning Multiple Layers of Features from Tiny Images, 2009
layout: data_batch_1.bin to data_batch_5.bin and test_batch.bin, of the binary version
classesFrom: LINC-BIT/EdgeVisionBench, cifar10.py
labels: [airplane, [car, automobile], bird, cat, deer, dog, frog, horse, ship, truck]
