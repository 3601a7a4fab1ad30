title: VLCS
tasks: [classification]
url: https://github.com/facebookresearch/DomainBed
licence: Not checked
citation: Fang, Xu and Rockmore, Unbiased Metric Learning, ICCV 2013
layout: DOMAIN/CLASS/*.jpg, as DomainBed's download.py leaves it
repeats: [voc2007]
domains: [[caltech101, caltech], labelme, [sun09, sun], [voc2007, pascal]]
classesFrom: jindongwang/transferlearning, data/dataset.md
labels: [bird, car, chair, dog, person]
