title: ImageNet-C
tasks: [classification]
url: https://zenodo.org/record/2235448
licence: Not checked
citation: >-
  Hendrycks and Dietterich, Benchmarking Neural Network Robustness to Common Corruptions and Perturbations,
  ICLR 2019
layout: CORRUPTION/SEVERITY/WORDNET_ID/*.JPEG
note: >-
  Unpack noise.tar, blur.tar, weather.tar and digital.tar into one folder. The extra domains are in extra.tar.
corrupted: true
severities: 5
domains: [
  gaussian_noise, shot_noise, impulse_noise, defocus_blur, glass_blur, motion_blur, zoom_blur, snow, frost,
  fog, brightness, contrast, [elastic_transform, elastic], pixelate, [jpeg_compression, jpeg],
]
extraDomains: [speckle_noise, gaussian_blur, spatter, saturate]
classesOf: imagenet
