title: Spawrious
tasks: [classification]
url: https://github.com/aengusl/spawrious
licence: MIT, by its project's README
citation: Lynch, Dovonon, Kaddour and Silva, Spawrious, 2023
layout: 0/DOMAIN/CLASS/*.png and 1/DOMAIN/CLASS/*.png
note: Each background is a domain. Its own challenges, which tie breeds to backgrounds, are not made here.
domains: [beach, desert, dirt, jungle, mountain, snow]
classesFrom: SpawriousBenchmark, in copies of its loader on GitHub
numberings: {}
labels: [bulldog, corgi, dachshund, [Labrador retriever, labrador]]
