title: ImageNet-3DCC
tasks: [classification]
url: https://datasets.epfl.ch/3dcc/index.html
licence: Not checked
citation: Kar, Yeo, Atanov and Zamir, 3D Common Corruptions and Data Augmentation, CVPR 2022
layout: CORRUPTION/SEVERITY/WORDNET_ID/*.JPEG
corrupted: true
severities: 5
domains: [
  near_focus, far_focus, bit_error, color_quant, flash, fog_3d, h265_abr, h265_crf, iso_noise, low_light,
  xy_motion_blur, z_motion_blur,
]
classesOf: imagenet
