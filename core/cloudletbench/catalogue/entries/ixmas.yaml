title: IXMAS
tasks: [action]
url: http://4drepository.inrialpes.fr/public/viewgroup/6
licence: Not checked
citation: >-
  Weinland, Ronfard and Boyer, Free Viewpoint Action Recognition using Motion History Volumes, CVIU 2006
layout: CLASS/CLIP/*.png or CLASS/*.avi
note: 'It comes as long sequences with a label for each frame: cut them into clips first.'
classesFrom: Its page, and LINC-BIT/EdgeVisionBench, ixmas.py
numberings:
  from1: 1
labels: [
  check watch, cross arms, scratch head, sit down, get up, turn around, [walking, walk], [waving, wave],
  punch, kick, point, pick up,
]
