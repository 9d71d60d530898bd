# The pipeline's one definition: `simshot run` follows it too, and `simshot init` copies it.
#
# `configure` composes the settings into config.json. Each stage may read only the sections that it lists.
# `fingerprint.STAGE` is a hash of those sections, of the data files that the stage reads, and of the code
# that it imports, wherever simshot is installed. The two long sections are listed only by their hashes: DVC
# would copy them into dvc.lock for each stage, and parse that slowly.
stages:
  configure:
    cmd: simshot stage configure
    always_changed: true
    outs:
      - out/stages/config.json: {cache: false}

  query:
    cmd: simshot stage query
    params:
      - out/stages/config.json: [fingerprint.query, fingerprint.process, query, screening]
    outs:
      - out/stages/query/train.parquet
      - out/stages/query/test.parquet
      - out/stages/query/ranges.json
      - out/stages/query/about.json

  support:
    cmd: simshot stage support
    params:
      - out/stages/config.json:
          [fingerprint.support, fingerprint.process, simulator, support, budget, screening, seed, trainer]
    # Where an emulator may be needed, which follows the labels, the fingerprint covers the query's too.
    deps: [out/stages/query/ranges.json]
    outs: [out/stages/support]

  pretrain:
    cmd: simshot stage pretrain
    params:
      - out/stages/config.json: [fingerprint.pretrain, fingerprint.process, pretrain, network, search, seed, trainer]
    deps: [out/stages/support]
    outs: [out/stages/pretrain]

  finetune:
    cmd: simshot stage finetune
    params:
      - out/stages/config.json:
          [fingerprint.finetune, fingerprint.process, simulator, fingerprint.candidates, calibration, search,
           screening, seed, trainer]
    deps: [out/stages/query/train.parquet, out/stages/support, out/stages/pretrain]
    outs: [out/stages/finetune]
    # Listed as uncached `outs`, these would switch off DVC's run cache for the stage.
    plots:
      - out/plots/search.csv: {cache: false}
      - out/plots/sweep.csv: {cache: false}

  select:
    cmd: simshot stage select
    params:
      - out/stages/config.json:
          [fingerprint.select, fingerprint.process, simulator, fingerprint.candidates, calibration, model,
           learning_curve, screening, seed, trainer]
    deps: [out/stages/query/train.parquet, out/stages/support, out/stages/pretrain, out/stages/finetune]
    outs: [out/stages/select]

  evaluate:
    cmd: simshot stage evaluate
    params:
      - out/stages/config.json:
          [fingerprint.evaluate, fingerprint.process, simulator, fingerprint.candidates, calibration, screening,
           seed, trainer]
    deps:
      - out/stages/query/train.parquet
      - out/stages/query/test.parquet
      - out/stages/query/about.json
      - out/stages/support
      - out/stages/pretrain
      - out/stages/finetune
      - out/stages/select
    outs:
      - out/stages/evaluate
      - out/predictions.csv
    plots:
      - out/plots/parity.csv: {cache: false}
    metrics:
      - out/metrics.json: {cache: false}

  advise:
    cmd: simshot stage advise
    params:
      - out/stages/config.json: [fingerprint.advise, fingerprint.process, advice]
    deps: [out/stages/evaluate]
    outs:
      - out/advice.json
      - out/model: {persist: true} # simshot replaces its own files there, and leaves yours

  report:
    cmd: simshot stage report
    params:
      - out/stages/config.json: [fingerprint.report, fingerprint.process]
    deps: [out/stages/evaluate, out/advice.json]
    outs: [out/report.html]

  # The tracking store is not a file that DVC can watch, so this always runs. It never records a result twice.
  register:
    cmd: simshot stage register
    always_changed: true
    deps: [out/model, out/report.html, out/metrics.json]

plots:
  - out/plots/search.csv: {x: trial, y: best_loss, template: scatter, title: Search progress}
  - out/plots/sweep.csv: {x: iteration, y: r2, template: scatter, title: Validation R² by iteration}
  - out/plots/parity.csv: {x: measured, y: predicted, template: scatter, title: Test rows}
