title: BCCD, blood cells
tasks: [detection]
url: https://github.com/Shenggan/BCCD_Dataset
licence: MIT
citation: Shenggan, BCCD Dataset; labelled by cosmicad and akshaylamba
layout: JPEGImages/, Annotations/ and ImageSets/Main/
read: all
classesFrom: Its annotations
numberings: {}
labels: [Platelets, RBC, WBC]
