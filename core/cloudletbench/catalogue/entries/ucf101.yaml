title: UCF101
tasks: [action]
url: https://www.crcv.ucf.edu/data/UCF101.php
licence: Not checked
citation: >-
  Soomro, Zamir and Shah, UCF101: A Dataset of 101 Human Actions Classes From Videos in The Wild, 2012
layout: UCF-101/CLASS/*.avi, with ucfTrainTestlist/ beside it
classesFrom: LINC-BIT/EdgeVisionBench, ucf101.py
numberings: {}
labels: [
  apply eye makeup, apply lipstick, archery, [crawling baby, baby_crawling], balance beam, band marching,
  baseball pitch, [shooting basketball, basketball], [dunking basketball, basketball_dunk],
  [bench pressing, bench_press], [riding a bike, biking], billiards, blow dry hair,
  [blowing out candles, blowing_candles], body weight squats, bowling, boxing punching bag, boxing speed bag,
  [swimming breast stroke, breast_stroke], brushing teeth, clean and jerk, cliff diving, cricket bowling,
  cricket shot, cutting in kitchen, diving, [playing drums, drumming], fencing, field hockey penalty,
  floor gymnastics, frisbee catch, front crawl, golf swing, [getting a haircut, haircut], hammer throw,
  hammering, handstand pushups, handstand walking, [massaging person's head, head_massage], high jump,
  horse race, horse riding, [hula hooping, hula_hoop], ice dancing, javelin throw, juggling balls,
  [skipping rope, jump_rope], jumping jack, kayaking, knitting, long jump, [lunge, lunges], military parade,
  mixing, mopping floor, nunchucks, parallel bars, pizza tossing, playing cello, playing daf, playing dhol,
  playing flute, playing guitar, playing piano, playing sitar, playing tabla, playing violin, pole vault,
  pommel horse, pull ups, punch, [push up, push_ups], rafting, rock climbing indoor,
  [climbing a rope, rope_climbing], rowing, salsa spin, shaving beard, shotput, skate boarding, skiing,
  [jetskiing, skijet], sky diving, [juggling soccer ball, soccer_juggling], soccer penalty, still rings,
  sumo wrestling, [surfing water, surfing], swing, table tennis shot, tai chi, tennis swing,
  [throwing discus, throw_discus], [bouncing on trampoline, trampoline_jumping], typing, uneven bars,
  volleyball spiking, [walking the dog, walking_with_dog], wall pushups, writing on board, yo yo,
]
