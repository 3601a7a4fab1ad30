title: EMNIST, digits
tasks: [classification]
url: https://biometrics.nist.gov/cs_links/EMNIST/gzip.zip
licence: Not checked
citation: 'Cohen, Afshar, Tapson and van Schaik, EMNIST: Extending MNIST to Handwritten Letters, 2017'
layout: emnist-digits-train-images-idx3-ubyte.gz and its test twin, with their labels
variant: emnist-digits
repeats: [emnist]
classesOf: mnist
