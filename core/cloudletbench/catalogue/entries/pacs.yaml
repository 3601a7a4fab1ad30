title: PACS
tasks: [classification]
url: https://domaingeneralization.github.io/#data
licence: Not stated
citation: Li, Yang, Song and Hospedales, Deeper, Broader and Artier Domain Generalization, ICCV 2017
layout: DOMAIN/CLASS/*.jpg
read: some
domains: [art_painting, cartoon, photo, sketch]
classesFrom: thuml/Transfer-Learning-Library, pacs.py
numberings:
  from0: 0
  from1: 1
labels: [dog, elephant, giraffe, guitar, horse, house, person]
