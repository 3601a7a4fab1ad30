title: NICO++, common contexts
tasks: [classification]
url: https://github.com/xxgege/NICO-plus
licence: Not checked
citation: 'Zhang et al., NICO++: Towards Better Benchmarking for Domain Generalization, 2022'
layout: DOMAIN/CLASS/*.jpg, as in the train folder of the challenge's first track
domains: [autumn, dim, grass, outdoor, rock, water]
classesFrom: shaoshitong/NICO, README.md
numberings: {}
labels: [
  airplane, bear, bicycle, bird, bus, butterfly, cactus, car, cat, chair, clock, corn, cow, crab, crocodile,
  dog, dolphin, elephant, fishing rod, flower, football, fox, frog, giraffe, goose, gun, hat, helicopter,
  horse, hot air balloon, kangaroo, lifeboat, lion, lizard, mailbox, monkey, motorcycle, ostrich, owl,
  pineapple, pumpkin, rabbit, racket, sailboat, scooter, seal, sheep, ship, shrimp, spider, squirrel,
  sunflower, tent, tiger, tortoise, train, truck, umbrella, wheat, wolf,
]
