# The detector's training sets. `python -m lookalike.training.sources OUTPUT` builds them; manifest.py explains the fields.
# The boxes are their makers'. Licences are as the sources state them; the photos were not traced further.
# "Roboflow A/B" stands for https://universe.roboflow.com/A/B, of which the repository holds a copy.
sets:
  aerial-cows:
    role: train
    repository: Akubrecah/ulinzi-project
    commit: 4b5928ff9ba49a00eb2ee423864bc4de27ca49c3
    format: yolo
    paths: [valid/images, test/images, train/images]
    names: data.yaml
    most_images: 30
    merge: {herd: cow}
    makers: Roboflow akubrecah-entertainment/aerial-cows-kt2wd-3jxcj-fsod-uvfx-h3sx1
    licence: MIT
  aerial-shape-targets:
    role: train
    repository: MaramWael02/Shape-Detection
    commit: f7da8c94f397202f1629f9f97966f7f9b0113309
    format: yolo
    paths: [datasets/valid/images/images, datasets/test/test/images, datasets/train/images]
    names: datasets/data.yaml
    most_images: 400
    makers: Roboflow vidhi6khosla-gmail-com/suas-final
    licence: CC BY 4.0
  aircraft:
    role: held-out
    repository: white-richard/Classification-From_Satellite-Imagery
    commit: 253aafcc18911bf16f2502fa9b9f2ea6ed720cc8
    format: coco
    paths: [data/HRPlanes_coco/valid/_annotations.coco.json, data/HRPlanes_coco/test/_annotations.coco.json, data/HRPlanes_coco/train/_annotations.coco.json]
    most_images: 60
    merge: {'0': aircraft}
    makers: HRPlanesV2, by way of Roboflow alban-tchikladze-kxzqe/hrplanesv2-7alnq
    licence: CC BY 4.0
  almonds-pistachios:
    role: train
    repository: chillv1nelo211/Computer-vision-detection-of-pistachio
    commit: afe9b7ea12d27751fd243b80892e1a31acc6bf93
    format: yolo
    paths: [test/images, train/images]
    names: data.yaml
    most_images: 150
    makers: Roboflow leonardo-lrfc5/almendras-pistachos-avellanas-2s5bv-xspsg
    licence: CC BY 4.0
  ant-empire-game:
    role: train
    repository: HugoGsilva/Ant-Empire-AI-Hunter
    commit: 703745ef50965d946e878f37bcbe2db1b3b4aec3
    format: yolo
    paths: [datasets/valid/images, datasets/test/images, datasets/train/images]
    names: datasets/data.yaml
    most_images: 150
    makers: Roboflow best-projects/ant-empire-ai-hunter-2pxfw
    licence: CC BY 4.0
  asl-letters:
    role: train
    repository: Earthpatel/asl-yolo-detection
    commit: 550b10134f069083cab93c447bcb8436621c9486
    format: yolo
    paths: [data/valid/images, data/test/images, data/train/images]
    names: data/data.yaml
    most_images: 250
    makers: Roboflow computer-vision-2mqwb/american-sign-language-letters-p0nbk
    licence: Public Domain
  barcodes:
    role: train
    repository: Aleksey294/CV-1-35_barcode-detection
    commit: 7eb176024cc2151b80db17bb04d2d3564a553b97
    format: yolo
    paths: [valid/images, test/images, train/images]
    names: data.yaml
    most_images: 80
    makers: Roboflow tafila-technichal-university/seg-barcode
    licence: CC BY 4.0
  basketball:
    role: train
    repository: Lortic/video-tracking
    commit: c0516b0792ff8e405225c9d25fd7cd3df434128e
    format: yolo
    paths: [data/valid/images, data/test/images, data/train/images]
    names: data/data.yaml
    most_images: 130
    makers: Roboflow loics-workspace-k6i1h/basketball-players-fy4c2-i1prf
    licence: CC BY 4.0
  bike-parts:
    role: train
    repository: danielhellebust/bike_part_detector_yolov7
    commit: ecbccaf1bf9a282e0355522902adadecd6959bfb
    format: yolo
    paths: [valid/images, test/images, train/images]
    names: data.yaml
    most_images: 150
    makers: Roboflow bikes/bike_parts
    licence: MIT
  bottle_caps:
    role: held-out
    repository: Alex-Mario/bottlecaps_detection
    commit: 1fda7c6f9ceab3a527dfc482ae3eba9664731111
    format: yolo
    paths: [valid/images, test/images, train/images]
    names: data.yaml
    most_images: 60
    makers: Roboflow my-project-xhvrg/bottle-caps-2zhuu
    licence: CC BY 4.0
  bottles:
    role: train
    repository: AyeshaImran-61/Bottle-Detection-YOLO
    commit: 662a9254c8c2fac84068cc1aa2b261aadd7531e5
    format: yolo
    paths: [dataset/valid/images, dataset/test/images, dataset/train/images]
    names: dataset/data.yaml
    most_images: 80
    makers: Roboflow ayeshas-workspace-ojwcm/bottle-detection-nhskk
    licence: CC BY 4.0
  boxhead-game:
    role: train
    repository: 20kee/boxhead-reinforcement-learning
    commit: cc50fccd4c5c8a8aa7247793058dfe23b1d65f5c
    format: yolo
    paths: [valid/images, test/images, train/images]
    names: data.yaml
    most_images: 100
    makers: Roboflow boxhead/boxhead2
    licence: CC BY 4.0
  bus-numbers:
    role: train
    repository: nytake5/NumberDetection
    commit: 93533f5ae03113fa9f74e01ac2f069021548c903
    format: voc
    paths: [DataXml/valid, DataXml/test, DataXml/train]
    most_images: 80
    makers: Roboflow saratov-state-uni/number-detection-s85cr
    licence: CC BY 4.0
  cacao-pods:
    role: train
    repository: CarryCash/Cacao_diseases
    commit: cb9a66158510dbccba6bcdd976d7bbed56bee2c5
    format: coco
    paths: [valid/_annotations.coco.json, test/_annotations.coco.json, train/_annotations.coco.json]
    most_images: 80
    makers: Roboflow facial-skin/cacao-diseases-and-pests-attack-edwrh
    licence: CC BY 4.0
  captcha-digits:
    role: train
    repository: Israaelhouch/CAPTCHA_solver_YOLO
    commit: cd3a40ae05d60bc7d6b4352744dc97666b3ad763
    format: yolo
    paths: [data/valid/images, data/train/images]
    names: data/data.yaml
    most_images: 150
    makers: Roboflow iss-louij/captcha-digit-detector
    licence: CC BY 4.0
  cctv-yard:
    role: train
    repository: MaheshMichael/ultralytics
    commit: c4afd194f73a17f8ae8cf569f5dacb5889d08170
    format: yolo
    paths: [data/valid/images, data/test/images, data/train/images]
    names: data/data.yaml
    most_images: 130
    makers: Roboflow cctv-bqm7y/cctv-rczal
    licence: CC BY 4.0
  cement-bags:
    role: train
    repository: Durga1122/construction-material-ai
    commit: a70b3502dd67303f83f7a48d64645c4e3cf913b5
    format: yolo
    paths: [dataset/valid/images, dataset/test/images, dataset/train/images]
    names: dataset/data.yaml
    most_images: 100
    makers: Roboflow pallet-dfrjz/counting-of-cement-bags
    licence: CC BY 4.0
  clash-of-clans:
    role: train
    repository: xixihaianxian/Clash-of-Clans-Building-Identification
    commit: 185ae82d01e40cd737bfc1743ae9561b78bc59bf
    format: coco
    paths: [valid/_annotations.coco.json, test/_annotations.coco.json, train/_annotations.coco.json]
    most_images: 150
    makers: GitHub user xixihaianxian, by way of Roboflow
    licence: CC BY 4.0
  clash-royale:
    role: train
    repository: Victorthetoost/clashbot
    commit: e50f21fc63b7781a90bc9c3b125d53bc6a7301dd
    format: yolo
    paths: [datasets/valid/images, datasets/test/images, datasets/train/images]
    names: datasets/data.yaml
    most_images: 400
    makers: Roboflow microbio-ju73t/clash-royale-qv2ap-chcdi
    licence: CC BY 4.0
  climbing_holds:
    role: held-out
    repository: LiamLangert/AI-Climbing
    commit: 0b21c72cbb981dd3ec5eed6965abde49e06e74c0
    format: yolo
    paths: [datasets/valid/images, datasets/test/images, datasets/train/images]
    names: data.yaml
    most_images: 60
    makers: Roboflow aiclimbing/hold-detector
    licence: CC BY 4.0
  clothes:
    role: train
    repository: aryan-arora27/faishion
    commit: 249a259644f931c068170c7aaa9dc84a5832423a
    format: yolo
    paths: [roboflow_dataset/valid/images, roboflow_dataset/test/images, roboflow_dataset/train/images]
    names: roboflow_dataset/data.yaml
    most_images: 150
    makers: Roboflow myworkspace-4s1lj/faishion
    licence: CC BY 4.0
  cola-cans:
    role: train
    repository: Khanhnh23/Phanloaicoca
    commit: 3f256c7b6f1d977d6e59ed21f47d889e59c80221
    format: yolo
    paths: [Dataset/valid/images, Dataset/test/images, Dataset/train/images]
    names: Dataset/data.yaml
    most_images: 80
    makers: Roboflow khnhs-workspace-0yis4/coca-gl3yq
    licence: CC BY 4.0
  coco:
    role: train
    repository: dyuan459/Efficient-Robust-Object-Detection-1
    commit: c30035c0ec3667955ef8f9af882fbfdbb30dc0b8
    labels:  # These have no crowd regions, so the objects of a crowd are unboxed.
      repository: jhoowy/Capstone-Project
      commit: 759d05abe2dd50b7b0654677a08d1df997a49dc6
      paths: [coco/labels/train2017]
    format: yolo
    paths: [images/train]
    names: data/coco.names
    most_images: 10000
    side: 560
    quality: 55
    makers: MS COCO train2017 (Lin et al. 2014); the photos are under their Flickr owners' licences
    licence: CC BY 4.0
    # The V-COCO images that are scored; the last two have birds that are, or may be, of the aquarium set's classes.
    without: [
      "000000000693", "000000000764", "000000000831", "000000000836", "000000001176", "000000001180", "000000001342",
      "000000001436", "000000001563", "000000001655", "000000001700", "000000001960", "000000001987", "000000002014",
      "000000002179", "000000002225", "000000002867", "000000002890", "000000003103", "000000003310", "000000003378",
      "000000003488", "000000003694", "000000003716", "000000003786", "000000004243", "000000004275", "000000004386",
      "000000004498", "000000004554", "000000004592", "000000004700", "000000004840", "000000005032", "000000005064",
      "000000005124", "000000005225", "000000005476", "000000005644", "000000005652", "000000005670", "000000005728",
      "000000005961", "000000006189", "000000006417", "000000006662", "000000006712", "000000006864", "000000007072",
      "000000007260", "000000007298", "000000007333", "000000007593", "000000007789", "000000007873", "000000007938",
      "000000008042", "000000008065", "000000008119", "000000008191", "000000008589", "000000008594", "000000008599",
      "000000008647", "000000008711", "000000008771", "000000008803", "000000008853", "000000008923", "000000009941",
      "000000010023", "000000010142", "000000010149", "000000010205", "000000010216", "000000010526", "000000010534",
      "000000010678", "000000010779", "000000010785", "000000011209", "000000011625", "000000011655", "000000011696",
      "000000012020", "000000012047", "000000012081", "000000012085", "000000012147", "000000012153", "000000012413",
      "000000012552", "000000012741", "000000012744", "000000012817", "000000012938", "000000012979", "000000012991",
      "000000013081", "000000013175", "000000013379", "000000013867", "000000013892", "000000013904", "000000013985",
      "000000014041", "000000014088", "000000014135", "000000014151", "000000014167", "000000014248", "000000014428",
      "000000014547", "000000014723", "000000014892", "000000014975", "000000015032", "000000015067", "000000015140",
      "000000015600", "000000015778", "000000015826", "000000015846", "000000015908", "000000015994", "000000016064",
      "000000016285", "000000016318", "000000016744", "000000016817", "000000016875", "000000016879", "000000016897",
      "000000016959", "000000016961", "000000017003", "000000017273", "000000004901", "000000042007"]
  colonies:
    role: train
    repository: ksy6623/colony.v1i.yolov8
    commit: 642e2c4a1a6130149955cb55abbf3bdf91e0d41d
    format: yolo
    paths: [valid/images, test/images, train/images]
    names: data.yaml
    most_images: 150
    makers: Roboflow colony-ymeht/colony-k9j8a
    licence: MIT
  cones_cubes:
    role: held-out
    repository: 7130-7th/cone_cube_detect_test_1.0
    commit: b4b47c80fa09784c095a52175d96b86c17d0be59
    format: yolo
    paths: [valid/images, test/images, train/images]
    names: data.yaml
    most_images: 60
    makers: Roboflow trigon5990/conesandcubes
    licence: CC BY 4.0
  corn_kernels:
    role: held-out
    repository: AlexMonfort/maiz-defectos-yolov8
    commit: b7ee2133e29a8f509d09fa5f529aa382fa44c301
    format: yolo
    paths: [data/valid/images, data/test/images, data/train/images]
    names: data/data.yaml
    most_images: 60
    makers: Roboflow vc-dswyr/kernel-sliced-phn6g
    licence: MIT
  counter-strike:
    role: train
    repository: ArcueidType/YOLO-UPDATE-with-AimBot
    commit: 4dac889fe062463a446d4b76dcb56c7c76177802
    format: yolo
    paths: [dataset/valid/images, dataset/test/images, dataset/train/images]
    names: dataset/data.yaml
    most_images: 130
    makers: Roboflow my-projects-qc3c9/counter-strike-3
    licence: Public Domain
  craters:
    role: train
    repository: Abhinav3499/Crater_Detection
    commit: f9c76b29af47cb60e91a0705dd171b2cfffb689a
    format: yolo
    paths: [data/valid/images, data/train/images]
    names: data/data.yaml
    most_images: 150
    makers: Roboflow titaniumsv5/chandrayaan-2-ohrc-lunar-crater-dataset
    licence: CC BY 4.0
  crisp-packets:
    role: held-out
    repository: vinothkanna273/Scan-Cart
    commit: 1d7d32f0c864814eecbd83b8822ec748baee3d4b
    format: yolo
    paths: [Dataset/valid/images, Dataset/test/images, Dataset/train/images]
    names: Dataset/data.yaml
    most_images: 60
    makers: Roboflow new-workspace-bgkzo/object-eidim
    licence: CC BY 4.0
  crop-seedlings:
    role: held-out
    repository: AshuGITHUBtosh/crop-vs-weed-segmentation
    commit: d95e23bb97e55a7f3620e2faea9a5a2eba1dcbaf
    format: yolo
    paths: [valid/images, test/images, train/images]
    names: data.yaml
    most_images: 60
    makers: Roboflow ashutosh-bhardwaj/crop-vs-weed-seg
    licence: CC BY 4.0
  crowd-heads:
    role: train
    repository: Rione007/head_count
    commit: 8baf29ae7706d23792159f2dbf16c5760d179d21
    format: yolo
    paths: [datasets2/valid/images, datasets2/test/images, datasets2/train/images]
    names: datasets2/data.yaml
    most_images: 100
    merge: {person: head}
    makers: Roboflow emvirt-oa4rx/head-count-6wet8
    licence: CC BY 4.0
  darts:
    role: train
    repository: AsmaaSobhyy/Darts_dataset
    commit: 315521621b66a35a4a4336c531efd61b4de95a87
    format: yolo
    paths: [valid, train]
    names: train/_darknet.labels
    most_images: 100
    makers: GitHub user AsmaaSobhyy, by way of Roboflow
    licence: CC BY 4.0
  dental-instruments:
    role: train
    repository: Vaquera26/MedSeen_IA
    commit: af8a680b2a024c943763b0a9c58ea914de76dd1c
    format: yolo
    paths: [datasets/valid/images, datasets/test/images, datasets/train/images]
    names: datasets/data.yaml
    most_images: 150
    makers: Roboflow ia-dental-workspasce/instrumentos_dentales
    licence: CC BY 4.0
  dental-xray:
    role: train
    repository: AayushKarna/dental-detection-backend
    commit: 0807cf912a8cfa22e2d59936bab030a2db192e6a
    format: yolo
    paths: [data/valid/images, data/test/images, data/train/images]
    names: data.yaml
    most_images: 100
    makers: Roboflow dental-uispo/-bhjcu
    licence: CC BY 4.0
  digits:
    role: held-out
    repository: MajidrNEO1879/arithmetic-detection
    commit: 85b9bdc82e00b731bd920a7f45b118030cec707b
    format: coco
    paths: [numbers_only_ds/valid/_annotations.coco.json, numbers_only_ds/test/_annotations.coco.json, numbers_only_ds/train/_annotations.coco.json]
    most_images: 60
    makers: Roboflow freelance-v8hyx/numbers-zwe62-fynhk
    licence: CC BY 4.0
  drinks:
    role: held-out
    repository: Amalaseeli/Retail_opencv
    commit: 20a1b32d96f3942f8126b3bf2992fefd0ca15332
    format: yolo
    paths: [Dataset/valid/images, Dataset/test/images, Dataset/train/images]
    names: Dataset/data.yaml
    most_images: 60
    drop: [unknown]
    makers: Roboflow amalacomputervision/object-detection-yolov8-behtc
    licence: CC BY 4.0
  driver-eyes:
    role: train
    repository: AffifFarhan/DRIFT
    commit: c41ed4cb2d4b7a3a629e749628403a63924b1c72
    format: yolo
    paths: [valid/images, train/images]
    names: data.yaml
    most_images: 60
    merge: {close_eyeR: closed eye, close_eyeL: closed eye, open_eyeR: open eye, open_eyeL: open eye}
    makers: Roboflow drift-0eorq/driver-yawn-yg8pl
    licence: CC BY 4.0
  egrets:
    role: train
    repository: Adinorio/AVICAST
    commit: 78d1e5e2ea1b876780f3e2234d0b3d96cc6d891c
    format: yolo
    paths: [dataset/val/images, dataset/test/images, dataset/train/images]
    names: dataset/data.yaml
    most_images: 100
    makers: Roboflow bird-census-management-test/chinese-egret-detection
    licence: CC BY 4.0
  elephants:
    role: train
    repository: ADITYA9005/elephant-detection
    commit: f8321810a7948b53457b10f3f462266f1feb57ac
    format: yolo
    paths: [valid/images, test/images, train/images]
    names: test/_darknet.labels
    most_images: 100
    makers: Roboflow roboflow-universe-projects/elephant-detection-cxnt1
    licence: CC BY 4.0
  fabric-defects:
    role: train
    repository: Sachithra-oshadha/Fabric-Defect-Detection
    commit: 6438da2a0e282fb9369c2795170f104fd5b06390
    format: yolo
    paths: [Dataset/valid/images, Dataset/train/images]
    names: Dataset/data.yaml
    most_images: 100
    makers: Roboflow vindya-wsss4/24_09_2025_research-xcb6g
    licence: CC BY 4.0
  facades:
    role: train
    repository: a-hwang/building-facade-segmentation
    commit: fdf532443d1c83547218bfbfce8fece3ab848c21
    format: coco
    paths: [valid/_annotations.coco.json, test/_annotations.coco.json, train/_annotations.coco.json]
    most_images: 150
    drop: [facade, vegetation, street, non-building-infrastructure, traffic-infrastructure]
    makers: GitHub user a-hwang, by way of Roboflow
    licence: CC BY 4.0
  flowers:
    role: train
    repository: 4b1g0057/flower
    commit: 186fd06c3f999bfc5adb2ac0f6f09f690d261920
    format: yolo
    paths: [valid/images, train/images]
    names: data.yaml
    most_images: 100
    makers: Roboflow finalproject-kn1rh/flower-mwxvd
    licence: CC BY 4.0
  flying-objects:
    role: held-out
    repository: mahesh-bora/Flying-Object-Detection
    commit: 984c88639385818cf3879c771c3dcabf578df277
    format: yolo
    paths: [Dataset/valid/images, Dataset/test/images, Dataset/train/images]
    names: Dataset/data.yaml
    most_images: 60
    makers: Roboflow patrick-o-gorman/flying-objects-ob-100
    licence: CC BY 4.0
  fur-seal-faces:
    role: train
    repository: Muelsaplupai/PR_furseal
    commit: 3012a174a83dc4c17d89c0424595b4173cec766d
    format: yolo
    paths: [datasets/valid/images, datasets/test/images, datasets/train/images]
    names: datasets/data.yaml
    most_images: 100
    makers: Rongxin Xu
    licence: MIT
  gauges:
    role: train
    repository: Kxngh/GaugeReaderV2
    commit: 9d59e6d6e939ae88de6243a8e8d5feb9d6018a3e
    format: coco
    paths: [dataset/valid/_annotations.coco.json, dataset/test/_annotations.coco.json, dataset/train/_annotations.coco.json]
    most_images: 150
    makers: Roboflow assignment-codds/gauge-reading-dataset
    licence: CC BY 4.0
  geometry-dash:
    role: train
    repository: KJ14GOD/GeometryDashAgent
    commit: ac6eb9f2d70718304802668e20382296f11f83d1
    format: yolo
    paths: [data/valid/images, data/test/images, data/train/images]
    names: data/data.yaml
    most_images: 150
    makers: Roboflow kartikjoshiobjectdetection/my-first-project-2nkax
    licence: CC BY 4.0
  grapes:
    role: train
    repository: BrunoIannone/LABIAGI_grapesdetector
    commit: 99a423fe6e44c195a0bcbe4488931dfba06d404a
    format: yolo
    paths: [dataset/valid/images, dataset/test/images, dataset/train/images]
    names: dataset/data.yaml
    most_images: 80
    makers: Roboflow iagi/iagi
    licence: CC BY 4.0
  guava-disease:
    role: train
    repository: Viet0904/GuavaDiseaseDetection
    commit: a46472e3f998949c761fa816123707d2b9bbb033
    format: yolo
    paths: [images/valid/images, images/test/images, images/train/images]
    names: images/data.yaml
    most_images: 130
    makers: Roboflow guava/guava_disease_segmentation
    licence: CC BY 4.0
  hand_tools:
    role: held-out
    repository: congtongc/Rokey
    commit: 7ca2b02bd970e2c9a3d491f8de34b2c5d6db1699
    format: yolo
    paths: [Calibration&Yolo_v11/Ultralytics/tools_data1/valid/images, Calibration&Yolo_v11/Ultralytics/tools_data1/train/images]
    names: Calibration&Yolo_v11/Ultralytics/tools_data1/data.yaml
    most_images: 60
    makers: Roboflow reshetnev-university-7yeg6/tools-segmentation-2
    licence: CC BY 4.0
  hard_hats:
    role: train
    repository: yonas790/construction-safety-vision
    commit: 816e37e79d1c52b5fc8cfffec37bd659cc425a9d
    format: yolo
    paths: [dataset/valid/images, dataset/test/images, dataset/train/images]
    names: dataset/data.yaml
    most_images: 150
    drop: [person]
    makers: Hard Hat Workers, Roboflow joseph-nelson/hard-hat-workers
    licence: Public Domain
  heroes-of-the-storm:
    role: train
    repository: pjmagee/nexus-games
    commit: b52b6d56101c87593b794bee2a26225840e997c7
    format: yolo
    paths: [training/valid/images, training/test/images, training/train/images]
    names: training/data.yaml
    most_images: 130
    makers: Roboflow heroes-of-the-storm/heroes-of-the-storm-teqko
    licence: MIT
  highway:
    role: held-out
    repository: afraz-rupak/Object_detection_project
    commit: f5253fc5cb497c226c917fa4dcb6cc2a74f97290
    format: yolo
    paths: [Data/valid/images, Data/test/images, Data/train/images]
    names: Data/data.yaml
    most_images: 60
    makers: Roboflow finalproject-bqip3/atl-version-2
    licence: CC BY 4.0
  household-objects:
    role: train
    repository: IgorLucindo/prothestic-ada-hand
    commit: 1e1cba4f5e2e99e8267bb0edb61d7fa9b6e1ed23
    format: yolo
    paths: [draft/computervisionmodels/yolov8/datasets/householdobjects/valid/images, draft/computervisionmodels/yolov8/datasets/householdobjects/test/images,
      draft/computervisionmodels/yolov8/datasets/householdobjects/train/images]
    names: draft/computervisionmodels/yolov8/datasets/householdobjects/data.yaml
    most_images: 250
    makers: Roboflow cvstuff/householdobjcts
    licence: CC BY 4.0
  indonesian-food:
    role: train
    repository: FelixMatrixar/NutriGO-Dataset
    commit: 05640ad910391038d0e2f64caa51479460ea5dae
    format: coco
    paths: [valid/_annotations.coco.json, test/_annotations.coco.json, train/_annotations.coco.json]
    most_images: 400
    drop: [ikan]
    makers: GitHub user FelixMatrixar, by way of Roboflow
    licence: CC BY 4.0
  iot-boards:
    role: train
    repository: DoNguyenAnhTuan/IoTKITs-dataset
    commit: 00c3faf9d59437c33517233f9432540db335d334
    format: coco
    paths: [valid/_annotations.coco.json, train/_annotations.coco.json]
    most_images: 250
    makers: Roboflow donguyenanhtuan/32-fzmxa
    licence: CC BY 4.0
  knives:
    role: train
    repository: silviosnjr/Fase5_Hackaton
    commit: 2e0d3c367a0f975681f77cb6bb8cdd5b35b30d65
    format: yolo
    paths: [train/images]
    names: data.yaml
    most_images: 100
    makers: Roboflow facas-hackaton/knife-xvq59-rbxho
    licence: CC BY 4.0
  lego:
    role: train
    repository: Clarrainl/Lego_AR_Interface
    commit: d2d8680a95e96f98e46c6ed669fa7bdc43e9023f
    format: yolo
    paths: [data/dataset/valid/images, data/dataset/test/images, data/dataset/train/images]
    names: data/dataset/data.yaml
    most_images: 250
    drop: [Special_02, brick_1x6, plate_1x10, plate_1x4, plate_2x10, plate_2x2, plate_2x3, plate_2x4, plate_6x4, plate_8x1,
      plate_8x2, special_04, special_05, special_06, special_08]
    makers: Roboflow lego-fvnvf/lego-n4ulh
    licence: CC BY 4.0
  litter-taco:
    role: train
    repository: Karan54820/Object-Identification-Model
    commit: f4614a1bfe1876ee2efa210d123f44f597961f47
    format: yolo
    paths: [Dataset/valid/images, Dataset/test/images, Dataset/train/images]
    names: Dataset/data.yaml
    most_images: 250
    drop: [Unlabeled litter]
    makers: Roboflow waste-object-detection/waste-detection-ctmyy
    licence: Public Domain
  lunch-trays:
    role: train
    repository: Charladinna9/mbg-nutrition-detection-system
    commit: 56e4f8e00af9bdfca5483fab60e261f0a34d52aa
    format: yolo
    paths: [dataset/valid/images, dataset/test/images, dataset/train/images]
    names: dataset/data.yaml
    most_images: 150
    makers: Roboflow charladinna-bbx/deteksi_mbg
    licence: CC BY 4.0
  mahjong:
    role: train
    repository: NotAlvin/mahjong-vision
    commit: 712792876a3c4f8663ea160a3cb0a3accd5c5d46
    format: yolo
    paths: [datasets/valid/images, datasets/test/images, datasets/train/images]
    names: data.yaml
    most_images: 250
    makers: Roboflow roboflow100vl-full/mahjong-vtacs-mexax-xwwj
    licence: MIT
  makeup:
    role: train
    repository: ChloeQuijano/sea710-project
    commit: 9f648c7b9ae2dc7731a5277cdf8acb8027826432
    format: yolo
    paths: [dataset/preprocessed/valid/images, dataset/valid/images, dataset/preprocessed/test/images, dataset/test/images,
      dataset/preprocessed/train/images, dataset/train/images]
    names: dataset/data.yaml
    most_images: 150
    makers: Roboflow sea710-makeup-detection/makeup-products-detection-ld6us
    licence: CC BY 4.0
  mario-enemies:
    role: train
    repository: vokifrenik/Bachelor-Thesis
    commit: 58553666a9cba6c008c724b5149796b9fb51b89c
    format: yolo
    paths: [images/valid/images, images/test/images, images/train/images]
    names: images/data.yaml
    most_images: 80
    makers: Roboflow vicente-hernandez-g-mail-pucv-cl/safasasfasf
    licence: CC BY 4.0
  masks:
    role: train
    repository: Daniyal-Irshad/Mask-Detection
    commit: 3b94a0e40c183bbd6cb364d931b1e62c75999d98
    format: yolo
    paths: [dataset/valid/images, dataset/test/images, dataset/train/images]
    names: dataset/data.yaml
    most_images: 150
    makers: Joseph Nelson, Roboflow danisenterprise/mask-wearing-1o20e
    licence: Public Domain
  medicine-packs:
    role: train
    repository: 2004apurva/Medicine_detector
    commit: e70dd51cbd093c0e3ffdc9bc58d9fad010215ff6
    format: yolo
    paths: [dataset/valid/images, dataset/test/images, dataset/train/images]
    names: dataset/data.yaml
    most_images: 80
    makers: Roboflow apurv/annotation-jwh3z
    licence: CC BY 4.0
  military-vehicles:
    role: train
    repository: MianAliKhalid/Military-Object-Detection
    commit: 5835fee01b0cfd631e89af0f2154c849cf7ed303
    format: yolo
    paths: [datasets/valid/images, datasets/test/images, datasets/train/images]
    names: datasets/data.yaml
    most_images: 150
    makers: Roboflow ojlehuha-aswwb/military-vehicles-detection-0jxhy
    licence: CC BY 4.0
  milk_jugs:
    role: held-out
    repository: Aadi0032007/far_west_dataset_v1
    commit: 64a0cb0707eca3db661bc60a388128331777c201
    format: yolo
    paths: [valid/images, test/images, train/images]
    names: data.yaml
    most_images: 60
    makers: Roboflow aditya-raj-kmypu/milk-jug
    licence: CC BY 4.0
  monkeys:
    role: train
    repository: bleeze57/Updated-Monkey-Detection-Mode
    commit: ce7cb70c01a38ec49a226a27742e30cdd49a40cc
    format: coco
    paths: [valid/_annotations.coco.json, test/_annotations.coco.json, train/_annotations.coco.json]
    most_images: 60
    merge: {F-monkey: monkey, N-monkey: monkey}
    makers: GitHub user bleeze57, by way of Roboflow
    licence: CC BY 4.0
  mushrooms:
    role: held-out
    repository: tomsains/SegMush
    commit: 78bc16de1c83846e6e4324d8bb2e2c7e58f971da
    format: coco
    paths: [data/valid/_annotations.coco.json, data/test/_annotations.coco.json, data/train/_annotations.coco.json]
    most_images: 60
    makers: Roboflow pennsylvania-state-university-sofmp/mushroom-detection-smart-bounding-boxes
    licence: CC BY 4.0
  nanoparticle-shapes:
    role: train
    repository: CS-433/ml-project-2-andersmaxjohannes
    commit: 0dd302993e546c7e2512a26956e835aa9edfafed
    format: coco
    paths: [Data/test/_annotations.coco.json, Data/train/_annotations.coco.json]
    most_images: 100
    makers: Roboflow mlproject-ce4ej/nanoshapes
    licence: CC BY 4.0
  nuclear-tracks:
    role: train
    repository: HarutHunan/Nuc_particle_detection
    commit: fac18ccc5c33cb6a7be6085c3767e7d9792250e7
    format: yolo
    paths: [data/valid/images, data/test/images, data/train/images]
    names: data/data.yaml
    most_images: 100
    merge: {'0': particle}
    makers: Roboflow mihail-kulik-qswwx/particle-detection-midjk
    licence: Public Domain
  oil-palm-aerial:
    role: train
    repository: Alfatio001/PalmVision
    commit: 16c233033f4ad697dce84d64e99dfcfd812574cd
    format: yolo
    paths: [valid/images, test/images, train/images]
    names: data/data.yaml
    most_images: 50
    merge: {pohon sawit: oil palm}
    makers: Roboflow universitas-lampung-oevdg/oil-palm-tree-gjjx1
    licence: CC BY 4.0
  packages:
    role: train
    repository: AustinBao/DetectPackages
    commit: dc80fc246a12e10a20224c09858514787a03e408
    format: yolo
    paths: [Dataset/valid/images, Dataset/test/images, Dataset/train/images]
    names: Dataset/data.yaml
    most_images: 100
    makers: Roboflow austin-bao-furyk/packagedetection-nogha
    licence: CC BY 4.0
  palm-fruit-bunches:
    role: train
    repository: Awaviviana09/Palm-oil-maturity-detection-model-using-YOLOv8
    commit: 633cb0db84db900518db17e8c6329cfc3f0b095b
    format: yolo
    paths: [Dataset/valid/images, Dataset/test/images, Dataset/train/images]
    names: Dataset/data.yaml
    most_images: 100
    makers: Roboflow zah/palm-oil-33
    licence: CC BY 4.0
  paper-documents:
    role: train
    repository: DimitrievD/document-segmenter
    commit: 151014564be9980bdebc5ceff8913954655d6292
    format: yolo
    paths: [training/dataset/valid/images, training/dataset/test/images, training/dataset/train/images]
    names: training/dataset/data.yaml
    most_images: 80
    makers: Roboflow lung-x8el1/document-segmentation-v2-gt86h
    licence: CC BY 4.0
  parking:
    role: train
    repository: bogdnnx/kurss
    commit: 322ff3db623d65dccc1136844a2c683f9f6d7f6a
    format: yolo
    paths: [Parking_space.v22i.yolov8/valid/images, Parking_space.v22i.yolov8/test/images, Parking_space.v22i.yolov8/train/images]
    names: Parking_space.v22i.yolov8/data.yaml
    most_images: 50
    makers: Roboflow my-project-ppguz/parking-space-uffuo
    licence: CC BY 4.0
  pcb:
    role: train
    repository: LanaElliott/AER850_Project3
    commit: 13598d065c688fe05ea2fb4af11e0fae40761cba
    format: yolo
    paths: [data/valid/images, data/test/images, data/train/images]
    names: data/data.yaml
    most_images: 150
    makers: Roboflow spudzy-y0jgr/smd-components-grhiz
    licence: CC BY 4.0
  pcb-components:
    role: train
    repository: manhcuong03/PCB_detection
    commit: 046a7854c724bb1d33e30a0bef54c0cf714612fd
    format: yolo
    paths: [train/valid/images, train/test/images, train/train/images]
    names: train/data.yaml
    most_images: 150
    makers: Roboflow pcbboard/pcb-board-component
    licence: CC BY 4.0
  peso-coins:
    role: train
    repository: codeyson/coin_detection
    commit: 0f3c5be03f3e774f2d2b8d352f66ca8232244ba1
    format: yolo
    paths: [data/valid/images, data/test/images, data/train/images]
    names: data/data.yaml
    most_images: 100
    makers: Roboflow yolo-ocqoo/coin-detection-6ybsj
    licence: CC BY 4.0
  pikachu:
    role: train
    repository: casager/PikaVision
    commit: 3cf6d6562e8644dd870338e047cc15206b9520b8
    format: yolo
    paths: [datasets/pikachu/valid/images, datasets/pikachu/test/images, datasets/pikachu/train/images]
    names: datasets/pikachu/data.yaml
    most_images: 80
    makers: Roboflow pikavision/pikachu-k8op2
    licence: CC BY 4.0
  plant-pests:
    role: train
    repository: JuniorRodrigues01/projeto-pragas
    commit: e3ffba53445a2d3a383cc1996141bdaa7ac4f038
    format: yolo
    paths: [dataset_yolo/valid/images, dataset_yolo/test/images, dataset_yolo/train/images]
    names: dataset_yolo/data.yaml
    most_images: 130
    makers: Roboflow school-class-wndjm/plant-pest
    licence: CC BY 4.0
  plant-pots:
    role: train
    repository: Pa22T/Object-Detecttion-Only-plant-plot-
    commit: 14b27db51902a0ce7b6e89489c26a699427baab0
    format: yolo
    paths: [datasets/valid/images, datasets/test/images, datasets/train/images]
    names: datasets/data.yaml
    most_images: 80
    makers: Roboflow training-nasln/image-7jrwk
    licence: CC BY 4.0
  plate_chars:
    role: train
    repository: HosHaggag/Raknah-Model
    commit: 8197ef239404ded063bdbd28d0972e2a6d167e63
    format: yolo
    paths: [Data/valid/images, Data/train/images]
    names: Data/data.yaml
    most_images: 150
    makers: Roboflow yousef-gamal/egypt-car-plate
    licence: CC BY 4.0
  playing-cards-2:
    role: train
    repository: Ammememe/CardCounterML
    commit: a0e040bd4db845437aad261b951b1912cb0b1439
    format: yolo
    paths: [datasets/valid/images, datasets/test/images, datasets/train/images]
    names: data.yaml
    most_images: 400
    makers: Roboflow cadyzedevelopmenthub/card-detection-zk7wu
    licence: CC BY 4.0
  poker-screen:
    role: train
    repository: cat2304/GameTheoryAI
    commit: 4cba253aa8968b90cbb8d2bab0a0cd7432826a39
    format: yolo
    paths: [datasets/valid/images, datasets/test/images, datasets/train/images]
    names: datasets/data.yaml
    most_images: 400
    makers: Roboflow ai-qrccw/my-first-project-i9qhe
    licence: CC BY 4.0
  ppe:
    role: train
    repository: Boroda-v-goroshek/ML_project
    commit: 140a5d2f3f33f6bcab3ebfd5efd67675f47cd51a
    format: yolo
    paths: [dataset/valid/images, dataset/train/images]
    names: dataset/data.yaml
    most_images: 80
    makers: Roboflow 1-hmb4a/ppe-tijze-dmo2d
    licence: CC BY 4.0
  rice_pests:
    role: held-out
    repository: AhmadSubadri/dataset-pest-rice
    commit: 20a08ef55540d8740c218a00c44c607740104172
    format: yolo
    paths: [train/images]
    names: data.yaml
    most_images: 60
    makers: Roboflow rice-plant-pest-detection/rice-plant-pest-detection-5r6r7
    licence: CC BY 4.0
  robomaster-armour:
    role: train
    repository: 66-LIULIU-Ferry/RoboMaster-Perception-Module
    commit: b6e9d7076e6cf6eeb9fac4631dcd77b08718364f
    format: yolo
    paths: [dataset/valid/images, dataset/test/images, dataset/train/images]
    names: dataset/data.yaml
    most_images: 130
    makers: Roboflow hit-as62s/armors-700
    licence: CC BY 4.0
  rooftop-solar:
    role: train
    repository: adyaavinash/rooftop-solar-pv-detection
    commit: c009603746fb91036d3eff7c57d1d03c5bb0fe9c
    format: yolo
    paths: [datasets/valid/images, datasets/test/images, datasets/train/images]
    names: datasets/data.yaml
    most_images: 100
    makers: Roboflow rooftop-solar-pv-detection/rooftop-solar-pv-detection-3yvct
    licence: CC BY 4.0
  rubik:
    role: train
    repository: CubeCV/color-detector
    commit: 6393a1399a3ce84e2e2fb7c78f827743aedb46c3
    format: yolo
    paths: [datasets/val/images, datasets/test/images, datasets/train/images]
    names: data.yaml
    most_images: 150
    makers: Roboflow psst/mofang-i7ha2
    licence: CC BY 4.0
  savanna-wildlife:
    role: train
    repository: Makori81/Real-time-wildlife-detection-system
    commit: 83e59bc47ea8793d81e1b189efe9c1155ea7f966
    format: yolo
    paths: [data/dataset/valid/images, data/dataset/test/images, data/dataset/train/images]
    names: data/dataset/data.yaml
    most_images: 80
    makers: Roboflow wildanimalsann/final-wildlife-merge-8jcig
    licence: CC BY 4.0
  ships:
    role: train
    repository: AUMANSH/ships-dataset-yoloversion8
    commit: f8dfd469441e56de74bfe021b5b3c57aaf8b1653
    format: yolo
    paths: [test/images, train/images, validate/images]
    names: data.yaml
    most_images: 100
    makers: Roboflow creator2004/ships-dataset-labeling-jkbpj
    licence: CC BY 4.0
  sorted-trash:
    role: train
    repository: YasoKarim/Image-Processing-Robot
    commit: 482e297105d823ff88a200e48a91a6d64ac11f26
    format: yolo
    paths: [Dataset/valid/images, Dataset/test/images, Dataset/train/images]
    names: Dataset/data.yaml
    most_images: 130
    makers: Roboflow yk-d9yxp/dataset-test-ypl47
    licence: CC BY 4.0
  steel-defects:
    role: train
    repository: JiehaoLuo/Steel-defect-model-based-on-yolov12
    commit: 35f6aba4023e7eaae53b7d061ba754cd71cf6527
    format: yolo
    paths: [data/valid/images, data/test/images, data/train/images]
    names: data/data.yaml
    most_images: 150
    makers: Roboflow ahmet-krkl/steel_defect_detection_v2
    licence: CC BY 4.0
  steel_bars:
    role: train
    repository: thigiacmaytinh/RoundIronCounter
    commit: 8ecfa09dc8e75b851f48da9849453d43725b4da1
    format: yolo
    paths: [Dataset/valid/images, Dataset/test/images, Dataset/train/images]
    names: Dataset/data.yaml
    most_images: 150
    makers: Roboflow count-txizb/steel-rvg6p-y3ip2
    licence: CC BY 4.0
  sterile-objects:
    role: train
    repository: MawueugiioEnya/sterile-objects-detector
    commit: ec7bf56cc1cd410ae8b297270ba4332d6ae0cb3f
    format: yolo
    paths: [valid/images, test/images, train/images]
    names: data.yaml
    most_images: 100
    makers: Roboflow enia/sterileobjects_v1
    licence: CC BY 4.0
  strawberries:
    role: train
    repository: theonegareth/strawberryPicker
    commit: dedbe20c57a897ed9506408da218a6b8d951bd62
    format: yolo
    paths: [legacy/datasets/dataset_3class_backup/valid/images, legacy/datasets/dataset_3class_backup/test/images, legacy/datasets/dataset_3class_backup/train/images]
    names: legacy/datasets/dataset_3class_backup/data.yaml
    most_images: 30
    merge: {unripe: strawberry}
    makers: Roboflow strawberry-detect/straw-detect-um7ho
    licence: CC BY 4.0
  street:
    role: train
    repository: Yasmine-Khaled/Road_Traffic_detection
    commit: 76f49a7bd89b22bfa6dc588da8ae37c6068a11b2
    format: yolo
    paths: [Data/valid, Data/test, Data/train]
    names: Data/train/_darknet.labels
    most_images: 150
    makers: Muntaser Al Abdulla Aljouma, RF100 Roboflow roboflow-100/road-traffic
    licence: CC BY 4.0
  street-garbage:
    role: train
    repository: ATANU0023/garbage_detection_dataset
    commit: 1e9fc5508825e88336deb97035990806c7671b65
    format: yolo
    paths: [valid/images, train/images]
    names: data.yaml
    most_images: 100
    makers: Roboflow project-shb1t/-111-ehcfr
    licence: CC BY 4.0
  supermarket-scanner:
    role: train
    repository: Jack-cky/SupermarketScanner
    commit: 52245303917da2be19d4de78692857dced7cdb06
    format: yolo
    paths: [data/test/images, data/train/images]
    names: data/data.yaml
    most_images: 150
    makers: Roboflow jack-chan-edpdi/supermarketscanner
    licence: CC BY 4.0
  traffic-signals:
    role: train
    repository: JackTheProgrammer/Fine-tuned-YOLO11
    commit: ec4a318dcb57fe667c4143f3912b994322d6929b
    format: yolo
    paths: [data/valid/images, data/test/images, data/train/images]
    names: data/data.yaml
    most_images: 130
    makers: Roboflow signal-sense-traffic-signal-detection/traffic-signals-mcmpm
    licence: CC BY 4.0
  traffic_lights:
    role: train
    repository: TemKm/Traffic-Light-Regonition
    commit: 2606669b724b2f6ff3fb7542563433b38dd51628
    format: yolo
    paths: [Dataset/train/images]
    names: Dataset/data.yaml
    most_images: 150
    makers: Roboflow object-detection/traffic-light-seoul-n9k3a
    licence: Public Domain
  trees:
    role: train
    repository: KillerJacKTM05/TreeCountingProgram
    commit: 141596ef86d252e8c141b1c9627ab0befd4d46fc
    format: yolo
    paths: [Dataset/valid/images, Dataset/test/images, Dataset/train/images]
    names: Dataset/data.yaml
    most_images: 150
    makers: Roboflow tree-counting/tree-counting-gz3xz
    licence: CC BY 4.0
  varroa-mites:
    role: train
    repository: nourbenammar/varroaa
    commit: d1a5c30b172c2c5fed08749763ed4bc9921b1d79
    format: coco
    paths: [valid/_annotations.coco.json, test/_annotations.coco.json, train/_annotations.coco.json]
    most_images: 100
    makers: GitHub user nourbenammar, by way of Roboflow
    licence: CC BY 4.0
  vex-plates:
    role: train
    repository: Justin2Beh/westmech-ai-recognition
    commit: c8a97e44f419bd76f81ca37cb109d930aec257fd
    format: yolo
    paths: [images/valid/images, images/test/images, images/train/images]
    names: images/data.yaml
    most_images: 100
    makers: Roboflow westmech/vexlicenseplaterecognition
    licence: MIT
  wagon-debris:
    role: train
    repository: DipanMondal/wagon_defect-2-coco
    commit: 47fcf860c354e1ec4d27c285b91b2732058c79da
    format: coco
    paths: [val/_annotations.coco.json, test/_annotations.coco.json, train/_annotations.coco.json]
    most_images: 100
    makers: Roboflow wagondefects/wagon_defects-2
    licence: CC BY 4.0
  web-ui:
    role: train
    repository: AnuragSahu8/Webpage-elements-and-tags-detection.
    commit: b9af6aa1796fccada551d189618060d96f6020a9
    format: yolo
    paths: [valid/images, test/images, train/images]
    names: data.yaml
    most_images: 150
    makers: Roboflow firstproject-wtqvp/elements-identification
    licence: CC BY 4.0
  wood-logs:
    role: train
    repository: CHINRAJ13/Wood-log-counter
    commit: a5988782a503c4bc34eca46535c8a23724c7b774
    format: yolo
    paths: [backend/dataset/valid/images, backend/dataset/test/images, backend/dataset/train/images]
    names: backend/dataset/data.yaml
    most_images: 100
    makers: Roboflow nanomatrix/wood-log-counting
    licence: CC BY 4.0

# These cannot be rebuilt: their commits, the choice of images and the changes to their classes were not recorded.
# Take no new sample of `everyday` from COCO val2017, whose other images are kept for scoring.
unrecorded:
  coins:
    role: train
    repository: AlbaraShehadeh/Jordan-Coin-Detector-YOLOv8-based-Object-Detection-and-Counting
    images: 180
    makers: Roboflow workspace coinsvision; Albara Shehadeh
    licence: CC BY 4.0
  everyday:
    role: train
    repository: minto5z/coco_yolo
    images: 2602
    makers: MS COCO 2017 (Lin et al. 2014); labels from jhoowy/Capstone-Project at 759d05abe
    licence: labels CC BY 4.0; photos under their Flickr owners' licences
  football:
    role: train
    repository: JackGerry1/kmeans_player_clustering
    images: 150
    makers: Roboflow football-players-detection, by way of workspace1-8owu3; Bundesliga broadcast frames
    licence: CC BY 4.0
  meals:
    role: train
    repository: henningheyen/Fruits-And-Vegetables-Detection-Dataset
    images: 180
    makers: Henning Heyen
    licence: MIT
  orchard-apples:
    role: train
    repository: ai-agriculture-circuits-and-systems/AppleBBCH81
    images: 180
    makers: AppleBBCH81, photographed at the LatHort orchard, Dobele
    licence: CC BY 4.0
  pills:
    role: train
    repository: thorchh/myPillBox
    images: 103
    makers: Roboflow user jason136
    licence: CC BY 4.0
  playing-cards:
    role: train
    repository: EdjeElectronics/TensorFlow-Object-Detection-API-Tutorial-Train-Multiple-Objects-Windows-10
    images: 180
    makers: Evan Juras (EdjeElectronics)
    licence: Apache-2.0
  sem-particles:
    role: train
    repository: APINXD/CellDetection
    images: 22
    makers: Roboflow user proect
    licence: CC BY 4.0
  snack-packs:
    role: train
    repository: abyanramzi/detectron2-retail-product-counting
    images: 150
    makers: Roboflow user productclassification
    licence: CC BY 4.0
  thermal-drone:
    role: train
    repository: suojiashun/HIT-UAV-Infrared-Thermal-Dataset
    images: 180
    makers: HIT-UAV (Jiashun Suo et al., Scientific Data 2023)
    licence: CC BY 4.0
  voc2012:
    role: train
    repository: aivyh123/voc2012
    images: 756
    makers: PASCAL VOC 2012 (Everingham et al.)
    licence: photos under Flickr terms
