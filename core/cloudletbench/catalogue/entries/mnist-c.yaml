title: MNIST-C
tasks: [classification]
url: https://zenodo.org/record/3239543
licence: Not checked
citation: 'Mu and Gilmer, MNIST-C: A Robustness Benchmark for Computer Vision, 2019'
layout: CORRUPTION/SPLIT_images.npy with SPLIT_labels.npy
corrupted: true
repeats: [mnist]
domains: [
  shot_noise, impulse_noise, glass_blur, motion_blur, shear, scale, rotate, brightness, translate, stripe,
  fog, spatter, dotted_line, zigzag, canny_edges,
]
extraDomains: [identity]
classesOf: mnist
