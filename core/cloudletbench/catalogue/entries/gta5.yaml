title: GTA5
tasks: [segmentation]
url: https://download.visinf.tu-darmstadt.de/data/from_games/
licence: Not checked
citation: 'Richter, Vineet, Roth and Koltun, Playing for Data: Ground Truth from Computer Games, ECCV 2016'
layout: images/*.png and labels/*.png, with Cityscapes' ids
classesFrom: thuml/Transfer-Learning-Library, segmentation/gta5.py
classesOf: cityscapes
