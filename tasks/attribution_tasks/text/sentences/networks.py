"""Loading a text classifier or a chat model with its own weights and tokenizer."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from attribution_benchmark import BenchmarkError
from attribution_benchmark.models import move_model
from attribution_benchmark.protocol import OwnCode

from ...shared import hub
from ...shared.checkpoints import load_exactly
from ...shared.heads import require_explainable_kind
from ...shared.networks import Squash, squash_of
from ...shared.squashing import BeforeSquashing
from ..models.transformer import Decoder, Encoder, Frame, Transformer

TEXT = "{text}"
ZERO = "zero"
_GENERATORS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
_ONE_TOKEN = "Generated answers of several tokens are out of scope."


class Loaded(NamedTuple):
    """A model as its user has it."""

    network: nn.Module
    tokenizer: Any
    remark: str
    """Which weights it has."""


class SentenceClassifier(Encoder):
    _squash: Squash | None = None

    def __init__(self, network: nn.Module, tokenizer: Any) -> None:
        super().__init__(network, tokenizer)
        inputs = self.inputs_of([self.encode(["the", "beer"])])
        self._classes = self(inputs).shape[1]
        name = type(network).__name__
        self._squash = squash_of(name, lambda batch: self._output(batch, None).logits, inputs, self._classes)

    def _output(self, inputs: Tensor, mask: Tensor | None, **options: Any) -> Any:
        output = self.classifier(inputs_embeds=inputs, attention_mask=None if mask is None else mask.long(), **options)
        name = type(self.classifier).__name__
        if getattr(output, "logits", None) is None:
            raise BenchmarkError(
                f"{name} returns no `logits`. A head outside the `transformers` model cannot be explained. Give a "
                "model whose class holds the head, such as one from AutoModelForSequenceClassification."
            )
        if output.logits.ndim != 2:
            raise _not_a_classifier(name)
        return output

    def run(self, inputs: Tensor, mask: Tensor | None, **options: Any) -> tuple[Tensor, Any]:
        """The logits are taken from before a final softmax or sigmoid. One logit stands for two classes."""
        with BeforeSquashing(self._classes) if self._squash else nullcontext() as before:
            output = self._output(inputs, mask, **options)
        logits = output.logits if before is None else before.last
        return (torch.cat([-logits / 2, logits / 2], dim=1) if logits.shape[1] == 1 else logits), output

    def with_types(self, vectors: Tensor, types: Sequence[int]) -> Tensor:
        """Add to each token what its type's embedding adds to the first type's.

        Methods call the model with vectors alone, so it adds the first type's embedding to every token itself.
        """
        if not types:
            return vectors
        for name, module in self.classifier.named_modules():
            is_the_table = name.endswith("token_type_embeddings") and isinstance(module, nn.Embedding)
            if is_the_table and module.embedding_dim == vectors.shape[-1] and max(types) < module.num_embeddings:
                table = module.weight.detach()
                return vectors + table[list(types)] - table[0]
        return vectors


class TwoOfTheClasses(SentenceClassifier):
    """A classifier with only two of its classes. Each one's logit is half its lead over the other."""

    def __init__(self, network: nn.Module, tokenizer: Any, classes: tuple[int, int]) -> None:
        self._kept = list(classes)
        super().__init__(network, tokenizer)

    def _output(self, inputs: Tensor, mask: Tensor | None, **options: Any) -> Any:
        output = super()._output(inputs, mask, **options)
        logits = output.logits[:, self._kept]
        output.logits = logits - logits.mean(1, keepdim=True)
        return output


class Chat(Decoder):
    def run(self, inputs: Tensor, mask: Tensor | None, **options: Any) -> tuple[Tensor, Any]:
        """Less their mean, since what raises every answer's logit says nothing of the class."""
        logits, output = super().run(inputs, mask, **options)
        return logits - logits.mean(1, keepdim=True), output


def _not_a_classifier(name: str) -> BenchmarkError:
    return BenchmarkError(
        f"{name} has an output for each token, and does not classify a whole text. For a causal language model, give "
        f"`question` and `answers`, with one token for each answer. {_ONE_TOKEN}"
    )


def from_folder(folder: Path, *, chats: bool) -> Loaded:
    what = "causal language model" if chats else "text classifier"
    with hub.loading(folder, what) as transformers:
        for name in hub.saved_classes(folder):
            if name.endswith(_GENERATORS) and not chats:
                raise _not_a_classifier(f"{hub.model_name(folder)} ({name})")
        auto = transformers.AutoModelForCausalLM if chats else transformers.AutoModelForSequenceClassification
        return Loaded(hub.load_whole_model(auto, folder, what), hub.load_tokenizer(folder), hub.weights_remark(folder))


def from_factory(name: str, checkpoint: Path | None, weights_key: str | None) -> Loaded:
    code = OwnCode(name)
    network, tokenizer = require_a_pair(code.call(code.load()), f"{Path(name).name} returned")
    remark = load_exactly(network, checkpoint, weights_key) if checkpoint else "Weights: those that the factory loads."
    return Loaded(network, tokenizer, remark)


def require_a_pair(pair: Any, opening: str) -> tuple[nn.Module, Any]:
    """Refuse anything but a `transformers` model, which may be wrapped, and a tokenizer that gives offsets."""
    expected = "Expected: a `transformers` model and its tokenizer."
    if not isinstance(pair, tuple) or len(pair) != 2:
        raise BenchmarkError(f"{opening} a {type(pair).__name__} that is not a pair. {expected}")
    network, tokenizer = pair
    name = type(network).__name__
    if isinstance(network, nn.Module):
        require_explainable_kind(name, network)
    if not isinstance(network, nn.Module) or _transformers_model(network) is None:
        raise BenchmarkError(f"{opening} a {name}, which neither is nor holds a `transformers` model. {expected}")
    if not isinstance(tokenizer, hub.quiet_transformers().PreTrainedTokenizerFast):
        raise BenchmarkError(
            f"{opening} a {type(tokenizer).__name__} as its tokenizer. Expected: a fast `transformers` tokenizer, "
            "since only those say where each token lies in the text."
        )
    return network, tokenizer


def _transformers_model(network: nn.Module) -> Any:
    """Return the `transformers` model that a module is, or that it wraps, as a PeftModel does. Otherwise None."""
    for module in network.modules():
        if isinstance(module, hub.quiet_transformers().PreTrainedModel):
            return module
    return None


def as_classifier(
    loaded: Loaded,
    question: str | None,
    answers: Sequence[str],
    baseline: str | None,
    between: tuple[int, int] | None = None,
) -> Transformer:
    """Adapt a model, in place, so that methods can explain it. `baseline` is a token, or "zero"."""
    network = move_model(_transformers_model(loaded.network), "cpu").float().eval().requires_grad_()
    network.set_attn_implementation("eager")
    tokenizer = loaded.tokenizer
    model: Transformer
    if question:
        if network.get_output_embeddings() is None or network.config.is_encoder_decoder:
            raise BenchmarkError(f"{type(network).__name__} is not a causal language model, so it takes no `question`.")
        model = Chat(network, tokenizer, _answer_ids(tokenizer, answers), None, _frame(tokenizer, question))
    else:
        if getattr(network.config, "pad_token_id", None) is None:  # a decoder's head takes no batch without one
            network.config.pad_token_id = len(tokenizer)
        model = TwoOfTheClasses(network, tokenizer, between) if between else SentenceClassifier(network, tokenizer)
        baseline = baseline or tokenizer.mask_token or tokenizer.pad_token or ZERO
    if baseline == ZERO:
        model.absent_id = None
    elif baseline is not None:
        if baseline not in tokenizer.get_vocab():
            raise BenchmarkError(f'model.baseline: {baseline!r} is neither a token of this model nor "{ZERO}".')
        model.absent_id = tokenizer.convert_tokens_to_ids(baseline)
    return model


def _answer_ids(tokenizer: Any, answers: Sequence[str]) -> list[int]:
    encoded = tokenizer(list(answers), add_special_tokens=False)["input_ids"]
    for answer, ids in zip(answers, encoded, strict=True):
        if len(ids) != 1:
            raise BenchmarkError(
                f"The answer {answer!r} is {len(ids)} tokens for this model. {_ONE_TOKEN} Ask for answers of one "
                "token, such as letters."
            )
    answer_ids = [ids[0] for ids in encoded]
    if len(set(answer_ids)) < len(answer_ids) or tokenizer.unk_token_id in answer_ids:
        raise BenchmarkError("This model's tokenizer does not know one of the answers, or gives two the same token.")
    return answer_ids


def as_a_chat(tokenizer: Any, message: str, **options: Any) -> Any:
    """Apply the chat template to one message of the user's, with thinking off, so that the answer comes next."""
    turn = [{"role": "user", "content": message}]
    return tokenizer.apply_chat_template(turn, add_generation_prompt=True, enable_thinking=False, **options)


def _frame(tokenizer: Any, question: str) -> Frame:
    if tokenizer.chat_template:
        question = as_a_chat(tokenizer, question, tokenize=False)
    if question.count(TEXT) != 1:
        raise BenchmarkError("The model's chat template does not hold the question exactly once.")
    before, after = question.split(TEXT)
    return Frame(before, after, has_special_tokens=bool(tokenizer.chat_template))
