title: CIFAR-100
tasks: [classification]
url: https://www.cs.toronto.edu/~kriz/cifar.html
licence: Not checked
citation: Krizhevsky, Learning Multiple Layers of Features from Tiny Images, 2009
layout: train.bin and test.bin, of the binary version
classesFrom: open-mmlab/mmpretrain, categories.py
labels: [
  apple, aquarium fish, baby, bear, beaver, bed, bee, beetle, bicycle, bottle, bowl, boy, bridge, bus,
  butterfly, camel, can, castle, caterpillar, [cow, cattle], chair, chimpanzee, clock, cloud, cockroach,
  couch, crab, crocodile, cup, dinosaur, dolphin, elephant, flatfish, forest, fox, girl, hamster, house,
  kangaroo, keyboard, lamp, lawn mower, leopard, lion, lizard, lobster, man, maple tree, motorcycle, mountain,
  [mouse (animal), mouse], mushroom, oak tree, orange, orchid, otter, palm tree, pear, pickup truck,
  pine tree, plain, plate, poppy, porcupine, [opossum, possum], rabbit, raccoon, ray, road, rocket, rose,
  [ocean, sea], seal, shark, shrew, skunk, skyscraper, snail, snake, spider, squirrel, streetcar, sunflower,
  [bell pepper, sweet_pepper], table, tank, telephone, [tv, television], tiger, tractor, train, trout, tulip,
  turtle, wardrobe, whale, willow tree, wolf, woman, worm,
]
