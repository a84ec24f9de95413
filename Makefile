# One target an experiment. `make help` lists them; docs/experiments.md explains the variables.

# What the command line gives stays text: make never expands it, and the shell gets it quoted.
GIVEN := $(foreach name,$(.VARIABLES),$(if $(filter command,$(origin $(name))),$(name)))
$(foreach name,$(GIVEN),$(eval override export $(name) := $$(value $(name))))
define newline


endef
given = $(and $(filter $1,$(GIVEN)),$($1))
quoted = '$(subst $(newline),\n,$(subst ','\'',$($1)))'
option = $(if $(call given,$2),$1 $(call quoted,$2))

PYTHON = python3
# Packaged Caffe exists only for x86-64 Linux, and has no GPU.
HAS_CAFFE := $(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m))
ENGINE = $(if $(HAS_CAFFE),$(if $(call given,GPU),$(if $(value CAFFE_ROOT),caffe,torch),caffe),torch)
$(if $(filter-out caffe torch,$(or $(ENGINE),none)),$(error ENGINE is caffe or torch))
$(if $(HAS_CAFFE),,$(info There is no packaged Caffe for this machine, so targets use the torch engine))
BIN = .envs/$(ENGINE)/bin
READY = .envs/$(ENGINE)/installed
ENVS = $(if $(HAS_CAFFE),caffe) torch
DEVICE = --engine $(ENGINE) $(call option,--gpu,GPU)
EXPERIMENTS = captions caption-table fluent sentiment sift style anp-caffenet anp-inception anp-tagpool anp-clip polarity
VARIABLES = $(foreach name,$(filter-out ENGINE PYTHON CAFFE_ROOT PYSENTI_% OMP_% CUDA_%,$(GIVEN)),$(name)=$(call quoted,$(name)))

.PHONY: help setup demo test test-caffe test-torch tools lint bench shipped sentiment-table anp-nets anp-tables $(EXPERIMENTS)
.SECONDARY:
.SUFFIXES:

help:
	@sed -n 's/^## \{0,1\}//p' Makefile

## make demo [PHOTOS=dir]   describe photos with the shipped models, and write a page to explore them
demo: $(READY)
	@echo "Describing photos on the $(ENGINE) engine"
	$(if $(call given,PHOTOS),,$(BIN)/python scripts/demo_photos.py runs/demo/photos)
	$(BIN)/pysenti describe $(or $(call option,,PHOTOS),runs/demo/photos) $(DEVICE) --html runs/demo/gallery.html

## make setup               install both engines under .envs; other targets install what they need
setup: $(ENVS:%=.envs/%/installed)

## make test                run the tests on each engine; with -j2, on both at once
test: $(ENVS:%=test-%)
test-caffe: tools
	.envs/caffe/bin/pytest --require caffe
test-torch: tools
	.envs/torch/bin/pytest --require torch,$(if $(HAS_CAFFE),parity),$(REQUIRE)
tools: $(ENVS:%=.envs/%/tools)

## make lint                ruff and mypy
lint: .envs/torch/tools
	.envs/torch/bin/ruff check .
	.envs/torch/bin/ruff format --check .
	.envs/torch/bin/mypy

## make bench [JOBS="caption score"] [PHOTOS=dir] [CAFFENET=dir] [INCEPTION=dir] [SCALING=1]   time each job beside its peers
bench: tools .envs/peers/ready
	$(if $(HAS_CAFFE),,$(error The peers need packaged Caffe and OpenVINO, so x86-64 Linux))
	.envs/torch/bin/python benchmarks/suite.py $(call given,JOBS) $(if $(call given,SCALING),--scaling) \
		$(call option,--photos,PHOTOS) $(call option,--caffenet,CAFFENET) $(call option,--inception,INCEPTION)

##
## make polarity DATA=table [IMAGES=dir] [FOLDS=5|dir]   cross-validate the sentiment on rated photos, then fit it
## make captions DATASET=flickr8k|flickr30k|coco|custom DATA=dir SYSTEM=imagenet|imagenet+|bigram|style|sentiment
##               [SENTIMENT_MODEL=dir] [STYLE_MODEL=dir] [BIGRAMS=file] [LSTM_FROM=run] [TEXT=file,...]
## make caption-table DATASET=... DATA=dir   every system that can be run, then Table 3 and Figure 3
## make fluent RATINGS=file [IMAGES=dir] [MODEL=dir] [PAIRS=file] [EVERYDAY=dir]   teach a captioner fluent insertion
## make sentiment CLASSES=20|50|100|paper|file IMAGES=dir COMMENTS=file|LABELS=file
##               [LOSS=softmax|sigmoid] [ROUTE=cache|photos]
## make sift CLASSES=... IMAGES=dir COMMENTS=file|LABELS=file   the SIFT+RGB baseline on the same split
## make style DATA=dir [ROUTE=...]   the same fine-tuning on Flickr Style
## make anp-caffenet|anp-inception|anp-tagpool|anp-clip ANP_LANG=english DATA=manifest|list|dir   train a detector bank
##               [IMAGES=dir] [TAG_LIST=file] [MIN_PHOTOS=125] [MAX_PHOTOS=1000] [TEST_SHARE=0.2] [VAL_SHARE=0]
##               [WEIGHTS=file|ilsvrc|scratch] [MEAN=file] [HEAD=loss1|loss2|loss3|best] [HIERARCHY=0.5]
##               [BATCH=n] [RATE=x] [PLATEAU_WINDOW=n]
## Each of these takes ENGINE=caffe|torch GPU=0,1 RUN=name SEED=n MAX_ITER=n TRAIN=no PRECISION=fp32|bf16
##               ALLOW_FRESH=yes BACKBONE=vgg19|vgg16|resnet50|clip WEIGHTS=file
##               or a net of your own: BACKBONE=file.prototxt WEIGHTS=file BLOB=name [SIZE=n] [MEAN=file|B,G,R]
$(EXPERIMENTS): $(READY)
	$(BIN)/pysenti-data run $@ ENGINE=$(ENGINE) $(VARIABLES)

# CLIP's text side runs on PyTorch, whichever engine trains.
captions caption-table: $(if $(call given,TEXT),.envs/torch/installed)
anp-clip: .envs/torch/installed
anp-caffenet anp-inception anp-tagpool: $(if $(filter clip,$(BACKBONE)),.envs/torch/installed)

##
## make sentiment-table     Table 1, from the finished runs
sentiment-table: $(READY)
	$(BIN)/pysenti table sentiment

## make anp-nets            the deploy nets of the report's 18 banks; needs no data
anp-nets: $(READY)
	$(BIN)/pysenti-data prepare bank-nets runs

## make anp-tables          Tables 1 to 5 and Figure 2 of the report, from the finished runs
anp-tables: $(READY)
	$(BIN)/pysenti table anp $(DEVICE)

## make shipped DATA=dir    rebuild the shipped bank and captioner from public data
shipped: .envs/torch/installed
	$(if $(call given,DATA),,$(error This needs DATA=dir))
	.envs/torch/bin/python -m pysenti.experiments.shipped.bank $(call quoted,DATA)
	.envs/torch/bin/python -m pysenti.experiments.shipped.languages
	.envs/torch/bin/python -m pysenti.experiments.shipped.captioner $(call quoted,DATA)

# The environments.
# The benchmark's peers need torchvision, which must match its own release of PyTorch.
.envs/peers/ready:
	$(PYTHON) -m venv .envs/peers
	.envs/peers/bin/python -m pip install --quiet torch==2.14.1 torchvision==0.29.1 open_clip_torch transformers num2words openvino
	touch $@

.envs/caffe/unpacked: scripts/install_caffe.py
	$(if $(HAS_CAFFE),,$(error There is no packaged Caffe for this machine; use ENGINE=torch))
	rm -rf .envs/caffe
	$(PYTHON) -m venv .envs/installer
	.envs/installer/bin/python -m pip install --quiet py-rattler
	.envs/installer/bin/python scripts/install_caffe.py .envs/caffe
	touch $@

# The release that the tests ran on. Python 3.9 takes the last one that it can.
.envs/torch/unpacked:
	$(PYTHON) -m venv .envs/torch
	.envs/torch/bin/python -m pip install --quiet 'torch==2.13.0; python_version >= "3.10"'
	touch $@

# pip would compile on one core, and the libraries' own tests too. As with pip, a file that fails is passed over.
.envs/%/installed: .envs/%/unpacked setup.py
	$(@D)/bin/python -m pip install --quiet --no-compile --editable '.[demo]'
	$(@D)/bin/python -W ignore -m compileall -qq -j0 -x /tests/ $(@D)/lib/python3.*/site-packages || true
	touch $@

.envs/caffe/tools: .envs/caffe/installed
	$(@D)/bin/python -m pip install --quiet --editable '.[test,meteor]'
	touch $@

# The ontology's packages are tried only on x86-64. Elsewhere its tests skip.
ONTOLOGY = $(HAS_CAFFE:%=,ontology)
.envs/torch/tools: .envs/torch/installed
	$(@D)/bin/python -m pip install --quiet --editable '.[test,meteor,dev$(ONTOLOGY)]'
	$(if $(HAS_CAFFE),$(@D)/bin/python scripts/install_taggers.py)
	touch $@
