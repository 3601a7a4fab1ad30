title: EMNIST, by class
tasks: [classification]
url: https://biometrics.nist.gov/cs_links/EMNIST/gzip.zip
licence: Not checked
citation: 'Cohen, Afshar, Tapson and van Schaik, EMNIST: Extending MNIST to Handwritten Letters, 2017'
layout: emnist-byclass-train-images-idx3-ubyte.gz and its test twin, with their labels
note: The other variants in its archive number their classes differently, and are left out.
variant: emnist-byclass
classesFrom: torchvision 0.29.1, datasets/mnist.py
labels: [
  "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P, Q, R, S,
  T, U, V, W, X, Y, Z, [small a, a], [small b, b], [small c, c], [small d, d], [small e, e], [small f, f],
  [small g, g], [small h, h], [small i, i], [small j, j], [small k, k], [small l, l], [small m, m],
  [small n, n], [small o, o], [small p, p], [small q, q], [small r, r], [small s, s], [small t, t],
  [small u, u], [small v, v], [small w, w], [small x, x], [small y, y], [small z, z],
]
