title: Supervisely Persons
tasks: [segmentation]
url: https://ecosystem.supervisely.com/projects/persons
licence: Not checked
citation: Supervisely, Supervisely Persons
layout: images/ and masks/, with the background 0
note: 'Its own JSON annotations are not read: export them as masks first.'
classesFrom: LINC-BIT/EdgeVisionBench, supervisely_person.py
labels: [background, person]
