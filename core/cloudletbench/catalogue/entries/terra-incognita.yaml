title: Terra Incognita
tasks: [classification]
url: https://github.com/facebookresearch/DomainBed
licence: Not checked
citation: Beery, Van Horn and Perona, Recognition in Terra Incognita, ECCV 2018
layout: DOMAIN/CLASS/*.jpg, as DomainBed's download.py leaves it
domains: [[location_38, L38], [location_43, L43], [location_46, L46], [location_100, L100]]
classesFrom: facebookresearch/DomainBed, download.py
numberings: {}
labels: [bird, bobcat, cat, coyote, dog, empty, opossum, rabbit, raccoon, squirrel]
