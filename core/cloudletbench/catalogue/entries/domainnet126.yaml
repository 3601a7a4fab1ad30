title: DomainNet-126
tasks: [classification]
url: https://github.com/mariodoebler/test-time-adaptation
licence: Not checked
citation: >-
  Saito, Kim, Sclaroff, Darrell and Saenko, Semi-supervised Domain Adaptation via Minimax Entropy, ICCV 2019
layout: A domain's list, such as real_list.txt, beside DomainNet's folders
note: Name the list in path, with a data set for each domain.
repeats: [domainnet, domainnet, domainnet, domainnet]
domains: [clipart, painting, real, sketch]
classesFrom: mariodoebler/test-time-adaptation, cls_names.py
classesOf: domainnet
numberings:
  from0: 0
subset: [
  aircraft carrier, alarm clock, ant, anvil, asparagus, axe, banana, basket, bathtub, bear, bee, bird,
  blackberry, blueberry, bottlecap, broccoli, bus, butterfly, cactus, cake, calculator, camel, camera, candle,
  cannon, canoe, carrot, castle, cat, ceiling fan, cello, cell phone, chair, chandelier, coffee cup, compass,
  computer, cow, crab, crocodile, cruise ship, dog, dolphin, dragon, drums, duck, dumbbell, elephant,
  eyeglasses, feather, fence, fish, flamingo, flower, foot, fork, frog, giraffe, goatee, grapes, guitar,
  hammer, helicopter, helmet, horse, kangaroo, lantern, laptop, leaf, lion, lipstick, lobster, microphone,
  monkey, mosquito, mouse, mug, mushroom, onion, panda, peanut, pear, peas, pencil, penguin, pig, pillow,
  pineapple, potato, power outlet, purse, rabbit, raccoon, rhinoceros, rifle, saxophone, screwdriver,
  sea turtle, see saw, sheep, shoe, skateboard, snake, speedboat, spider, squirrel, strawberry, streetlight,
  string bean, submarine, swan, table, teapot, teddy-bear, television, The_Eiffel_Tower,
  The Great Wall of China, tiger, toe, train, truck, umbrella, vase, watermelon, whale, zebra,
]
