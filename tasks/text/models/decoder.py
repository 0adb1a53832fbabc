"""Causal language models, whose answer is their next token."""

import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from attribution_benchmark import BenchmarkError
from attribution_benchmark.tasks.hub import load_model, model_name, quiet_transformers

from .transformer import Transformer, loading

_UNKNOWN, _START, _ASK = "<unk>", "<s>", "<answer>"


class Decoder(Transformer):
    """It is read at a text's last real token. No token sees those after it, so it needs no pad token."""

    def __init__(self, network: nn.Module, tokenizer: Any, answer_ids: Sequence[int], absent_id: int | None) -> None:
        super().__init__(network, tokenizer)
        self.answer_ids, self.absent_id = list(answer_ids), absent_id
        self.try_out(type(network).__name__)

    def readout(self, length: int) -> int:
        return length - 1

    def run(self, inputs: Tensor, mask: Tensor | None, **options: Any) -> tuple[Tensor, Any]:
        output = self._next_token(inputs, mask, **options)
        return output.logits[:, 0, self.answer_ids], output

    def loss(self, inputs: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
        """Over the whole vocabulary, so that the answer is the token that the model would really write."""
        answers = labels.new_tensor(self.answer_ids)[labels]
        return nn.functional.cross_entropy(self._next_token(inputs, mask).logits[:, 0], answers)

    def keep_answers(self, first: int, count: int) -> None:
        """For votes: give one head's weights to the first answer tokens, so that twins differ in nothing else."""
        head = self.classifier.get_output_embeddings()
        kept, self.answer_ids, spare = (
            self.answer_ids[first : first + count],
            self.answer_ids[:count],
            self.answer_ids[count:],
        )
        for name, parameter in list(head.named_parameters()):
            rows = parameter.detach().clone()  # a new tensor, since the input embeddings may share the old
            rows[spare] = 0
            rows[self.answer_ids] = parameter.detach()[kept]
            setattr(head, name, nn.Parameter(rows))

    def _next_token(self, inputs: Tensor, mask: Tensor | None, **options: Any) -> Any:
        def read_out(module: nn.Module, given: tuple[Tensor, ...]) -> Tensor:
            if mask is None:
                return given[0][:, -1:]
            return given[0].take_along_dim((mask.sum(1) - 1)[:, None, None], dim=1)

        # With no mask, the library looks for texts packed into one row, which cannot be exported.
        every = torch.ones_like(inputs[..., 0], dtype=torch.long)
        with self.classifier.get_output_embeddings().register_forward_pre_hook(read_out):
            return self.classifier(inputs_embeds=inputs, attention_mask=every, use_cache=False, **options)


def pretrained_decoder(folder: Path, classes: int, *, pretrained: bool) -> Decoder:
    with loading(folder, "causal language model") as transformers:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        network = load_model(transformers.AutoModelForCausalLM, folder, pretrained=pretrained)
    if len(answers := _letter_tokens(tokenizer)) < classes:
        raise BenchmarkError(
            f"{model_name(folder)} has tokens for only {len(answers)} letters, and needs {classes} answers."
        )
    return Decoder(network, tokenizer, answers[:classes], None)


def _letter_tokens(tokenizer: Any) -> list[int]:
    """As in a multiple-choice question, the answers are A, B and so on, where the tokenizer has those."""
    letters = [*(f" {letter}" for letter in string.ascii_uppercase), *string.ascii_letters, *string.digits]
    encoded = tokenizer(letters, add_special_tokens=False)["input_ids"]
    return list(dict.fromkeys(ids[0] for ids in encoded if len(ids) == 1 and ids[0] not in tokenizer.all_special_ids))


def small_llama(words: Sequence[str], classes: int, width: int, layers: int) -> Decoder:
    """Its tokenizer knows these `words`, and ends each text with a token that asks for the answer."""
    transformers = quiet_transformers()
    answers = ["<no>", "<yes>", *(f"<class-{number}>" for number in range(2, classes))]
    tokenizer = _word_tokenizer(transformers, [_UNKNOWN, _START, _ASK, *answers, *words])
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=width,
        intermediate_size=2 * width,
        num_hidden_layers=layers,
        num_attention_heads=4,
        max_position_embeddings=tokenizer.model_max_length,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=None,
        attn_implementation="eager",
    )
    network, answer_ids = transformers.LlamaForCausalLM(config), tokenizer.convert_tokens_to_ids(answers)
    # Every other token's logit is 0, so the likelier answer is the next token.
    network.lm_head.weight.data[~torch.isin(torch.arange(len(tokenizer)), torch.tensor(answer_ids))] = 0
    return Decoder(network, tokenizer, answer_ids, tokenizer.unk_token_id)


def _word_tokenizer(transformers: Any, tokens: Sequence[str]) -> Any:
    """Not a trained one: shipped weights need the same ids under every version of the library."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

    ids = {token: number for number, token in enumerate(tokens)}
    backend = Tokenizer(models.WordLevel(ids, _UNKNOWN))
    backend.normalizer, backend.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.WhitespaceSplit()
    around = [(token, ids[token]) for token in (_START, _ASK)]
    backend.post_processor = processors.TemplateProcessing(f"{_START} $A {_ASK}", special_tokens=around)
    named = {
        "unk_token": _UNKNOWN,
        "mask_token": _UNKNOWN,
        "pad_token": _UNKNOWN,
        "bos_token": _START,
        "sep_token": _ASK,
    }
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, model_max_length=1024, **named)
