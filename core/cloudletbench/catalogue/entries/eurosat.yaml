title: EuroSAT, RGB
tasks: [classification]
url: https://github.com/phelber/eurosat
licence: Not checked
citation: Helber, Bischke, Dengel and Borth, EuroSAT, 2019
layout: CLASS/*.jpg
classesFrom: LINC-BIT/EdgeVisionBench, eurosat.py
labels: [
  annual crop, forest, herbaceous vegetation, highway, industrial, pasture, permanent crop, residential,
  river, sea lake,
]
