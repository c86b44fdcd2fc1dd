# Model-written. What a caller's words must fit a picture better than. After a change, run
# `python -m lookalike.export.everyday`.
things: >
  person, man, woman, child, face, hand, arm, leg, foot, hair, crowd, shirt, jacket, trousers, dress, shoe, hat,
  glasses, bag, bicycle, car, motorcycle, airplane, bus, train, truck, boat, tractor, wheel, traffic light, road sign,
  pole, bench, bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, deer, monkey, rabbit, rat, squirrel,
  fox, pig, lion, fish, snake, lizard, frog, turtle, insect, spider, worm, crab, shell, umbrella, suitcase, ball, kite,
  skateboard, racket, bottle, can, jar, cup, glass, fork, knife, spoon, bowl, plate, pan, tray, banana, apple, orange,
  berry, vegetable, nut, bread, sandwich, meat, pizza, cake, rice, egg, sweet, chair, couch, bed, table, shelf, cabinet,
  toilet, sink, lamp, mirror, curtain, pillow, blanket, carpet, screen, laptop, keyboard, phone, camera, oven, fridge,
  book, clock, vase, toy, box, packet, basket, bucket, barrel, bin, paper, card, poster, label, logo, text, number,
  drawing, cartoon, coin, key, button, jewel, pen, brush, tool, screw, pipe, cable, rope, chain, ladder, machine,
  circuit board, pill, instrument, building, house, roof, wall, floor, ceiling, door, window, stairs, fence, bridge,
  road, pavement, field, grass, tree, bush, branch, leaf, flower, plant, seed, wood, rock, sand, soil, snow, water, sea,
  sky, cloud, mountain, fire, light, shadow, hole, stain, dot, line, pattern, fabric, metal, plastic, concrete, rubbish,
  room, street, blur, dark background, white background
# A list is no rival of the broader names in its key: a trout is still a fish.
kinds:
  dog, puppy, pet, animal, mammal: labrador, german shepherd, terrier, poodle, bulldog, husky, spaniel, beagle
  cat, kitten, pet, animal, mammal: tabby cat, siamese cat, black cat
  animal, mammal, wildlife, livestock: >
    wolf, coyote, jackal, hyena, tiger, leopard, cheetah, lynx, cougar, panda, polar bear, koala, kangaroo, sloth, raccoon,
    badger, skunk, otter, weasel, opossum, meerkat, hedgehog, porcupine, beaver, hamster, guinea pig, chipmunk, marmot,
    hare, bat, armadillo, camel, llama, donkey, goat, bison, buffalo, antelope, gazelle, moose, wildebeest, wild boar,
    rhinoceros, hippopotamus, seal, sea lion, walrus, whale, dolphin, calf, lamb
  monkey, ape, primate, animal, mammal, wildlife: gorilla, chimpanzee, orangutan, baboon, macaque, lemur
  bird, animal, wildlife, poultry: >
    chicken, turkey, duck, goose, swan, pigeon, crow, sparrow, finch, robin, swallow, parrot, owl, eagle, hawk, vulture,
    seagull, pelican, cormorant, heron, stork, flamingo, penguin, ostrich, peacock, pheasant, woodpecker, kingfisher,
    hummingbird, toucan, sandpiper
  fish, animal, wildlife: >
    shark, ray, eel, goldfish, carp, trout, salmon, tuna, sardine, catfish, perch, clownfish, angelfish, pufferfish,
    seahorse
  reptile, amphibian, animal, wildlife: crocodile, iguana, gecko, chameleon, tortoise, toad, salamander
  animal, wildlife, sea creature: octopus, squid, jellyfish, starfish, coral, sea anemone, sponge, lobster, shrimp
  shell, shellfish, animal: snail, slug, clam, oyster, mussel
  insect, bug, pest, animal: >
    ant, bee, wasp, fly, mosquito, beetle, ladybird, butterfly, moth, caterpillar, grasshopper, dragonfly, cockroach,
    mantis, tick, scorpion, centipede
  fruit, food, produce: >
    pear, peach, plum, apricot, cherry, lemon, lime, grapefruit, grape, strawberry, raspberry, blueberry, melon,
    watermelon, pineapple, mango, papaya, kiwi fruit, fig, pomegranate, coconut, avocado, olive, date fruit
  vegetable, food, produce: >
    tomato, potato, sweet potato, carrot, onion, garlic, ginger, bell pepper, chilli, cucumber, courgette, aubergine,
    pumpkin, cabbage, lettuce, spinach, broccoli, cauliflower, celery, asparagus, leek, radish, beetroot, corn, pea,
    bean, mushroom, herb
  nut, seed, food: peanut, walnut, almond, cashew, chestnut, acorn, coffee bean, grain, pine cone
  food, meal, dish, snack, dessert: >
    hamburger, hot dog, sausage, bacon, steak, roast chicken, french fries, pasta, noodles, soup, salad, curry, sushi,
    dumpling, taco, omelette, cheese, butter, yoghurt, cereal, toast, bagel, croissant, pancake, waffle, muffin, donut,
    cookie, pie, chocolate, ice cream, popcorn, potato chip, sauce
  drink, beverage: coffee, tea, milk, juice, beer, wine, cocktail
  flower, plant: rose, tulip, daisy, sunflower, lily, orchid, dandelion, poppy, lavender, blossom
  plant, tree, vegetation: palm tree, pine tree, oak tree, cactus, fern, bamboo, moss, weed, seedling, hedge, seaweed, vine
  vehicle, car, truck: >
    taxi, van, pickup truck, jeep, sports car, police car, ambulance, fire engine, garbage truck, tanker truck,
    camper van
  vehicle, machine: >
    trailer, tram, scooter, quad bike, golf cart, forklift, excavator, bulldozer, crane, road roller, combine harvester,
    military tank, lawn mower, wheelchair, pram, wheelbarrow, shopping cart, horse carriage, sledge
  boat, ship, vessel, vehicle: canoe, kayak, sailing boat, yacht, ferry, cargo ship, warship, submarine, jet ski, raft
  aircraft, airplane, vehicle: helicopter, drone, glider, fighter jet, hot air balloon, rocket, parachute
  part, component, spare part: >
    tyre, headlight, licence plate, steering wheel, bumper, engine, propeller, pedal, handlebar, gear, bearing, spring,
    valve, pump, motor, pulley, gauge, hinge, handle, knob, hook, bracket, hose, wire, magnet
  fastener, hardware, part: nail, bolt, hex nut, washer, rivet, clip, pin, staple, buckle, zip, padlock
  component, electronics, part: microchip, battery, plug, socket, switch, light bulb, fuse, sensor, antenna, solar panel
  tool, equipment: >
    hammer, screwdriver, wrench, pliers, saw, drill, chisel, axe, shovel, rake, scissors, clamp, tape measure, ruler,
    spirit level, chainsaw, paint roller, torch, broom, mop, watering can, toolbox, magnifying glass
  weapon, gun: pistol, rifle, sword, bow and arrow, shield, cannon
  utensil, kitchenware, cookware, tableware: >
    mug, wine glass, teapot, kettle, jug, saucepan, lid, ladle, spatula, whisk, tongs, chopsticks, grater, colander,
    chopping board, rolling pin, saucer, napkin, drinking straw, salt shaker
  appliance, machine, device: >
    microwave, toaster, blender, coffee maker, stove, dishwasher, washing machine, vacuum cleaner, iron, sewing machine,
    electric fan, air conditioner, radiator, hair dryer, weighing scale, vending machine, cash register, barbecue
  electronics, device, gadget: >
    television, monitor, tablet computer, computer mouse, printer, remote control, game controller, loudspeaker,
    headphones, microphone, radio, projector, router, calculator, security camera, tripod, binoculars, telescope, robot
  furniture: >
    armchair, stool, desk, coffee table, wardrobe, drawer, bookcase, cot, mattress, counter, locker, hammock
  fixture, decoration: >
    tap, shower, bathtub, fireplace, chandelier, lampshade, candle, painting, picture frame, statue, figurine,
    window blind, cushion, towel, tablecloth, flower pot, coat hanger, tile, air vent, christmas tree, balloon, ribbon
  clothing, clothes, garment: >
    t-shirt, sweater, coat, suit, vest, apron, skirt, shorts, jeans, swimsuit, uniform, robe, overalls, sock, glove,
    scarf, tie, belt
  shoe, footwear, clothing: boot, sandal, sneaker, slipper, high heel
  hat, headwear, clothing: cap, helmet, beanie, cowboy hat, headscarf, headband, crown
  accessory, jewellery: sunglasses, goggles, face mask, wristwatch, necklace, bracelet, ring, earring, badge, wallet
  bag, luggage: backpack, handbag, briefcase, plastic bag, paper bag, sack
  container, packaging, package: >
    cardboard box, carton, crate, pallet, shipping container, gas cylinder, spray can, tube, wrapper, envelope,
    bottle cap, cage, storage tank
  toiletry, cosmetic, medical equipment: >
    toothbrush, soap, comb, razor, lipstick, perfume, toilet paper, tissue, bandage, syringe, thermometer, stethoscope,
    test tube, microscope, crutch
  stationery, paper, document: >
    pencil, marker pen, crayon, eraser, notebook, folder, stapler, sticky tape, newspaper, magazine, map, calendar,
    receipt, banknote, ticket, sticker, barcode, whiteboard
  toy, game: doll, teddy bear, toy car, building block, dice, playing card, chess piece, puzzle, marble, bead
  ball, sports equipment: football, basketball, volleyball, tennis ball, baseball, golf ball, rugby ball
  sports equipment: >
    baseball bat, golf club, hockey stick, ski, snowboard, surfboard, frisbee, paddle, fishing rod, dumbbell, net,
    saddle, tent, trophy, swing
  instrument, musical instrument: guitar, violin, cello, piano, drum, trumpet, saxophone, flute, harp, accordion, bell
  building, structure: >
    tower, skyscraper, church, castle, barn, shed, warehouse, factory, greenhouse, lighthouse, wind turbine, pylon,
    chimney, balcony, column, arch, gate, railing, awning, scaffolding, tunnel, pier, fountain, swimming pool
  street furniture, obstacle: >
    street lamp, fire hydrant, traffic cone, bollard, barrier, manhole cover, letterbox, parking meter, billboard, flag,
    pedestrian crossing, railway track, buoy, fire extinguisher
  material, debris: brick, plank, log, steel beam, gravel, hay bale, ice, feather, bone, crystal, cigarette
  defect, damage: crack, scratch, dent, rust, pothole, puddle, smoke, bubble, graffiti
  body part: eye, ear, nose, mouth, tooth, beard, finger, tail, wing, horn
doings: >
  standing, sitting, walking, running, lying down, jumping, bending over, crouching, talking, smiling, posing, waiting,
  looking away, working, playing, eating, drinking, cooking, reading, writing, sleeping, dancing, swimming, climbing,
  shopping, cleaning, driving, skiing, surfing, skateboarding, waving, pointing, playing tennis, playing baseball,
  playing football, playing a video game, playing music, riding a bicycle, riding a horse, riding a motorcycle,
  using a phone, using a computer, taking a photo, watching television, holding something, carrying a bag,
  holding an umbrella, throwing something, cutting something, repairing something, petting an animal,
  sitting at a table, standing in a street, standing in a room, in a crowd
activities: >
  kneeling, leaning on a wall, stretching, falling over, crawling, marching, jogging, hiking, queueing, crossing a road,
  climbing stairs, climbing a ladder, opening a door, resting, sunbathing, meditating, praying, thinking, listening,
  laughing, crying, shouting, yawning, sneezing, singing, giving a speech, teaching, studying, arguing, fighting, hugging,
  kissing, shaking hands, clapping, saluting, cheering, crossing their arms, raising a hand, holding a baby,
  holding a sign, holding a bottle, holding a cup, holding flowers, holding a microphone, holding a gun, holding a tool,
  holding a ball, holding food, holding a book, carrying a box, carrying luggage, lifting something, pushing something,
  pulling something, loading a truck, stacking shelves, packing, opening a present, paying, selling goods, serving food,
  pouring a drink, baking, grilling, stirring a pot, preparing food, setting a table, washing up, washing their hands,
  washing a car, doing laundry, ironing, sweeping, vacuuming, making a bed, bathing, shaving, combing their hair,
  cutting hair, putting on make-up, getting dressed, tying a shoe, smoking, sewing, knitting, drawing, painting,
  making pottery, typing, filming, wearing headphones, playing cards, playing chess, playing with toys,
  playing on a swing, flying a kite, juggling, performing on stage, playing a guitar, playing a piano, playing drums,
  playing a wind instrument, playing in an orchestra, hammering, drilling, sawing, welding, digging, shovelling snow,
  laying bricks, measuring, operating a machine, working on a building site, working in a factory,
  working in a laboratory, working in an office, examining a patient, directing traffic, fighting a fire, planting,
  harvesting, watering plants, mowing a lawn, chopping wood, herding animals, feeding an animal, playing with a dog,
  hunting, fishing, camping, sailing, paddling a canoe, diving, water skiing, snowboarding, sledging, ice skating,
  roller skating, riding a scooter, riding an elephant, riding in a bus, riding in a boat, getting into a car,
  using a wheelchair, exercising, lifting weights, doing yoga, doing gymnastics, boxing, wrestling, doing martial arts,
  fencing, doing athletics, playing basketball, playing volleyball, playing golf, playing cricket, playing hockey,
  playing rugby, playing badminton, playing table tennis, playing billiards, playing frisbee, bowling, catching something,
  kicking something, sitting on a bench, sitting on a sofa, sitting on the ground, lying in bed, at a party,
  at a wedding, in a meeting, in a kitchen, in a shop, on a beach, in a park
