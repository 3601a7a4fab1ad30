title: HMDB51
tasks: [action]
url: https://serre-lab.clps.brown.edu/resource/hmdb-a-large-human-motion-database/
licence: Not checked
citation: >-
  Kuehne, Jhuang, Garrote, Poggio and Serre, HMDB: A Large Video Database for Human Motion Recognition, ICCV
  2011
layout: CLASS/*.avi
note: Unpack its archive, and then each class's archive in it. Its lists of splits are not read.
classesFrom: LINC-BIT/EdgeVisionBench, hmdb51.py
numberings: {}
labels: [
  [brushing hair, brush_hair], [cartwheeling, cartwheel], catch, chew, [clapping, clap], climb, climb stairs,
  [diving, dive], draw sword, [dribbling basketball, dribble], [drinking, drink], eat, fall floor, fencing,
  flic flac, [golf swing, golf], handstand, hit, [hugging, hug], jump, kick, kick ball, [kissing, kiss],
  [laughing, laugh], [pick up, pick], pour, [pull ups, pullup], punch, push, pushup,
  [riding a bike, ride_bike], [horse riding, ride_horse], [running, run], [shaking hands, shake_hands],
  [shooting basketball, shoot_ball], [archery, shoot_bow], shoot gun, [sit down, sit], situp, smile,
  [smoking, smoke], [somersaulting, somersault], [get up, stand], swing baseball, sword, sword exercise, talk,
  throw, [turn around, turn], [walking, walk], [waving, wave],
]
