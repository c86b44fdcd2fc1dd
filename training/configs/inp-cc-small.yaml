# Interactions on the shipped detector's frozen features, in minutes on a CPU once its passes are cached.
method: inp-cc
preset: small
epochs: 12
batch_size: 16
workers: 0
calibration:
  clusters: 16
losses: {classes: 1, confidence: 1, objects: 1}
optimiser:
  learning_rate: 4.0e-3
  weight_decay: 0.3
  clip_norm: 5
  warmup_steps: 20
  decay: cosine
network:
  vocabulary:
    synonyms:  # model-written. None is a kind of its object, or every person would come back as a child.
      grab: hold
      grip: hold
      grasp: hold
      hold up: hold
      stare at: look at
      sip: drink from
      chop: cut
      cut up: cut
      sit: sit on
      sit in: sit on
      ride on: ride
      look: look at
      watch: look at
      lie: lie on
      lie in: lie on
      jump: jump with
      jump on: jump with
      talk: talk on
      speak on: talk on
      work: work on
      type on: work on
      ski: ski on
      surf: surf on
      skateboard: skateboard on
      skate on: skateboard on
      snowboard: snowboard on
      drink: drink from
      drink with: drink from
      toss: throw
      slice: cut
      swing: hit with
      people: person
      human: person
      bike: bicycle
      automobile: car
      motorbike: motorcycle
      plane: airplane
      aeroplane: airplane
      lorry: truck
      hydrant: fire hydrant
      rucksack: backpack
      purse: handbag
      necktie: tie
      luggage: suitcase
      ball: sports ball
      bat: baseball bat
      racket: tennis racket
      racquet: tennis racket
      tennis racquet: tennis racket
      mug: cup
      coffee cup: cup
      hotdog: hot dog
      doughnut: donut
      sofa: couch
      table: dining table
      television: tv
      laptop computer: laptop
      computer mouse: mouse
      remote control: remote
      phone: cell phone
      cellphone: cell phone
      mobile phone: cell phone
      smartphone: cell phone
      fridge: refrigerator
      hair dryer: hair drier
