title: Office-Caltech
tasks: [classification]
url: https://github.com/jindongwang/transferlearning/blob/master/data/dataset.md
licence: Not checked
citation: Gong, Shi, Sha and Grauman, Geodesic Flow Kernel for Unsupervised Domain Adaptation, CVPR 2012
layout: DOMAIN/CLASS/*.jpg
repeats: [office31, caltech256, office31, office31]
domains: [amazon, caltech, dslr, webcam]
classesFrom: thuml/Transfer-Learning-Library, officecaltech.py
classesOf: office31
numberings: {}
subset: [back pack, bike, calculator, headphones, keyboard, laptop_computer, monitor, mouse, mug, projector]
