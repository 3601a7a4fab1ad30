title: STL-10
tasks: [classification]
url: https://cs.stanford.edu/~acoates/stl10/
licence: Not checked
citation: >-
  Coates, Ng and Lee, An Analysis of Single-Layer Networks in Unsupervised Feature Learning, AISTATS 2011
layout: train_X.bin and test_X.bin, with train_y.bin and test_y.bin
note: Its unlabelled images are not used.
classesFrom: LINC-BIT/EdgeVisionBench, stl10.py
labels: [airplane, bird, car, cat, deer, dog, horse, monkey, ship, truck]
