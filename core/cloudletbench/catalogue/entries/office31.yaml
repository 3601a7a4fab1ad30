title: Office-31
tasks: [classification]
url: https://people.eecs.berkeley.edu/~jhoffman/domainadapt/
licence: Not checked
citation: Saenko, Kulis, Fritz and Darrell, Adapting Visual Category Models to New Domains, ECCV 2010
layout: DOMAIN/images/CLASS/*.jpg
domains: [amazon, dslr, webcam]
classesFrom: thuml/Transfer-Learning-Library, office31.py
numberings: {}
labels: [
  back pack, [bicycle, bike], bike helmet, bookcase, bottle, calculator, desk chair, desk lamp,
  desktop computer, file cabinet, headphones, keyboard, [laptop, laptop_computer], letter tray,
  [cell phone, mobile_phone], monitor, mouse, mug, paper notebook, pen, [telephone, phone], printer,
  projector, punchers, ring binder, ruler, scissors, speaker, stapler, tape dispenser, trash can,
]
