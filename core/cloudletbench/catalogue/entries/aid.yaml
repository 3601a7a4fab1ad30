title: AID, aerial scenes
tasks: [classification]
url: https://captain-whu.github.io/AID/
licence: Not checked
citation: >-
  Xia et al., AID: A Benchmark Data Set for Performance Evaluation of Aerial Scene Classification, 2017
layout: CLASS/*.jpg
classesFrom: LINC-BIT/EdgeVisionBench, aid.py
numberings: {}
labels: [
  airport, bare land, baseball field, beach, bridge, center, church, commercial, dense residential, desert,
  farmland, forest, industrial, meadow, medium residential, mountain, park, parking, playground, pond, port,
  railway station, resort, river, school, sparse residential, [town square, square], stadium, storage tanks,
  viaduct,
]
