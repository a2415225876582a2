"""Table 2 and Figures 3 to 9 of Buonaiuto et al., and their study of depth and padding."""

import dataclasses
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import matthews_corrcoef
from study import Study, lead, runs_of, score, spread

import qjax
from qjax.reports import Table, save_figure, tidy
from qjax.studies import Comparison

BERT = "dbmdz/bert-base-italian-xxl-cased"
ELECTRA = "dbmdz/electra-base-italian-xxl-cased-discriminator"
PUBLISHED = {
    # Accuracy and MCC.
    "LSTM": ("79.4", "0.278 ± 0.029"),
    "Italian BERT, linear": ("90.4", "0.603 ± 0.022"),
    "Italian BERT, quantum": ("89.9 ± 0.9", "0.575 ± 0.072"),
    "Italian ELECTRA, linear": ("92.3", "0.690 ± 0.035"),
    "Italian ELECTRA, quantum": ("92.0 ± 0.8", "0.678 ± 0.009"),
}
PHENOMENA = ("Simple", "Cleft_construction", "Subject-verb_agreement")
FIGURES = {
    4: "Chi Leonardo ama?",
    5: "È Tommaso che beve troppo vino.",
    6: "È in giardino dal balcone che Alessandro ha lanciato il pallone.",
    7: "È al garage che Lorenzo ha piantato fiori dal giardino.",
    8: "Questa donna mi hanno colpito.",
    9: "La donna che i vicini credono che i ragazzi dicono che accompagnava i bambini è Sofia.",
}
"""The sentences that the paper quotes from ItaCoLA, by the number of their figure."""
LONG = 9


def short(encoder: str) -> str:
    """Name an encoder, and say if it is not one of theirs."""
    theirs = {BERT: "Italian BERT", ELECTRA: "Italian ELECTRA"}
    return theirs.get(encoder, f"{encoder.split('/')[-1]} (not their encoder)")


def fine_tuned(encoders: list[str]) -> dict[str, qjax.TextClassifier]:
    """Each head on each encoder, with our recipe and with the published one."""
    return {
        f"{short(encoder)}, {head}, {'paper' if preset else 'default'}": qjax.TextClassifier(
            encoder=encoder, head=head, preset=preset
        )
        for encoder in encoders
        for preset in (None, "paper")
        for head in ("quantum", "linear")
    }


def on_frozen(encoder: str) -> dict[str, qjax.TextClassifier]:
    """The published head on stored features, at a rate at which it learns."""
    head = qjax.TextClassifier(encoder=encoder, freeze=True, projection=False, learning_rate=1e-2)
    return {
        **{f"depth {depth}": head.variant(depth=depth) for depth in (6, 0, 2, 4, 8, 12)},
        **{f"padding {value:g}": head.variant(pad_with=value) for value in (0, 1e-3, 0.1)},
        "depth 6, random angles": head.variant(train_angles=False),
        "projected": head.variant(projection=True, learning_rate=None),
        "linear": head.variant(head="linear", learning_rate=None),
    }


def subset_scores(result: Comparison, row: str, chosen: Any) -> str:
    """Format a row's MCC on some of the test sentences."""
    true = result.folds[0].true("test")[chosen]
    predictions = (np.array(run["predictions"]["test"])[chosen] for run in runs_of(result, row))
    return spread((matthews_corrcoef(true, p) for p in predictions), 1, ".3f")


def subset_lead(result: Comparison, first: str, second: str, chosen: Any, comparisons: int) -> str:
    """Format one row's lead over another on some of the test sentences."""
    fold = result.folds[0]
    part = dataclasses.replace(fold, tests={"test": fold.tests["test"].select(chosen)})
    records = [
        run | {"predictions": {"test": np.array(run["predictions"]["test"])[chosen]}}
        for run in result.records
    ]
    return lead(Comparison(records, [part], result.metric), first, second, comparisons)


def by_subset(result: Comparison, pair: list[str], subsets: dict[str, Any]) -> Table:
    """Set the two heads side by side on each subset that has sentences."""
    lines = [
        [
            f"{name} ({chosen.sum()})",
            *(subset_scores(result, row, chosen) for row in pair),
            subset_lead(result, *pair, chosen, len(subsets)),
        ]
        for name, chosen in subsets.items()
        if chosen.any()
    ]
    return Table(["sentences", "quantum", "linear", "lead of quantum, with 95% interval"], lines)


def plot_losses(result: Comparison, rows: list[str]) -> Figure:
    """Draw the mean training loss of each epoch."""
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    axes = figure.subplots()
    for row in rows:
        if losses := [run["history"]["loss"] for run in runs_of(result, row)]:
            means = np.mean([loss[: min(map(len, losses))] for loss in losses], axis=0)
            axes.plot(
                range(1, len(means) + 1), means, ".-" if "quantum" in row else ".--", label=row
            )
    tidy(axes, xlabel="Epoch", ylabel="Training loss", xticks=range(1, 8))
    figure.legend(loc="outside right upper", frameon=False, fontsize=8)
    return figure


def draw_dendrograms(study: Study, result: Comparison, pair: list[str]) -> None:
    """Explain the paper's sentences with the first seed of each head, if those runs are at hand."""
    folders = [
        study.records / "tuned" / run["run"] for row in pair for run in runs_of(result, row)[:1]
    ]
    if len(folders) < 2 or not all(folder.exists() for folder in folders):
        print("The dendrograms need both default runs; delete their records to train them here.")
        return
    shares = [qjax.load(folder).attribute(list(FIGURES.values())) for folder in folders]
    for figure, *items in zip(FIGURES, *shares, strict=True):
        heads = zip(("quantum", "linear"), items, strict=True)
        titled = {f"{head}: P(acceptable) = {item.score[1]:.2f}": item for head, item in heads}
        qjax.plot_dendrograms(titled, 1, study.pages / f"figure{figure}.png")


def main() -> None:
    """Run the grids, and write the tables and figures."""
    study = Study.start("buonaiuto", __doc__, encoders=(BERT, ELECTRA))
    encoders, split, quick = (
        study.flags.encoders,
        study.official_split("itacola"),
        study.flags.quick,
    )
    heads, frozen_rows = fine_tuned(encoders), on_frozen(encoders[0])
    pair, kept = list(heads)[:2], slice(2 if quick else None)
    lstm = {"LSTM": qjax.TextClassifier(model="lstm", vectors=encoders[0])}
    frozen = study.run(dict(list(frozen_rows.items())[kept]), split, 5, "mcc", "frozen")
    result = study.run(
        dict(list(heads.items())[kept]) | lstm, split, 3, "mcc", "tuned", keep_runs=True
    )
    if study.flags.shard:
        return

    test = qjax.load_corpus("itacola").test.loc[split[0].tests["test"].X.index]
    lengths, tags = test["text"].str.split().str.len().to_numpy(), test["phenomena"].str.split()
    tagged = {name: tags.map(lambda own, name=name: name in own).to_numpy() for name in PHENOMENA}
    # Fewer than 100 test sentences have one of their three tags, so other tags make up the rest.
    rank = np.any(list(tagged.values()), axis=0).astype(int) + tags.map(bool).to_numpy()
    sample = np.isin(np.arange(len(rank)), np.argsort(-rank, kind="stable")[:100])
    scores = [[row, score(result, row, "accuracy"), score(result, row)] for row in [*lstm, *heads]]
    scores += [[f"published: {row}", *values] for row, values in PUBLISHED.items()]
    rivals = zip(list(heads)[::2], list(heads)[1::2], strict=True)
    study.write(
        "tables.md",
        {
            "Table 2": Table(["", "accuracy", "MCC"], scores),
            "The quantum head's lead in MCC over the linear one": Table(
                ["", "lead, with 95% interval"], [[a, lead(result, a, b, 1)] for a, b in rivals]
            ),
            f"Depth and padding: MCC on frozen {short(encoders[0])}": Table(
                ["", "MCC", "lead of depth 6, padding 0.01, with 95% intervals that hold together"],
                [
                    [
                        row,
                        score(frozen, row),
                        "–"
                        if row == "depth 6"
                        else lead(frozen, "depth 6", row, len(frozen_rows) - 1),
                    ]
                    for row in frozen_rows
                ],
            ),
            f"MCC by length, on {short(encoders[0])}": by_subset(
                result,
                pair,
                {f"under {LONG} words": lengths < LONG, f"{LONG} or more": lengths >= LONG},
            ),
            f"MCC on 100 tagged test sentences, on {short(encoders[0])}": by_subset(
                result,
                pair,
                {"all": sample}
                | {name.replace("_", " "): sample & has for name, has in tagged.items()},
            ),
        },
    )
    save_figure(plot_losses(result, list(heads)), study.pages / "losses.png")
    draw_dendrograms(study, result, pair)


if __name__ == "__main__":
    main()
