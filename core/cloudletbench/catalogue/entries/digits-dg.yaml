title: Digits-DG
tasks: [classification]
url: https://github.com/KaiyangZhou/Dassl.pytorch/blob/master/DATASETS.md
licence: Not checked
citation: >-
  Zhou, Yang, Hospedales and Xiang, Deep Domain-Adversarial Image Generation for Domain Generalisation, AAAI
  2020
layout: DOMAIN/SPLIT/DIGIT/*.jpg
repeats: [mnist, svhn]
domains: [mnist, mnist_m, svhn, syn]
classesOf: mnist
