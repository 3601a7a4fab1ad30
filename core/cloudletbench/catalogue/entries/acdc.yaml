title: ACDC, adverse conditions
tasks: [segmentation]
url: https://acdc.vision.ee.ethz.ch/download
licence: Not checked
citation: 'Sakaridis, Dai and Van Gool, ACDC: The Adverse Conditions Dataset with Correspondences, ICCV 2021'
layout: rgb_anon/DOMAIN/SPLIT/SEQUENCE/ and gt/DOMAIN/SPLIT/SEQUENCE/
domains: [fog, night, rain, snow]
classesOf: cityscapes
numberings:
  from0: 0
void: {}
