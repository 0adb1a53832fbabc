"""Wrapping pytorch-grad-cam, for convolutional networks and vision transformers alike. Needs `pip install grad-cam`."""

from pytorch_grad_cam import GradCAMPlusPlus
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

import attribution_benchmark as benchmark


@benchmark.method("gradcam++", modalities="image", requires="spatial-layer", citation="Chattopadhay et al. (2018)")
def explain(model, inputs, target, *, context):
    with GradCAMPlusPlus(model, [context.layer], reshape_transform=context.as_map) as cam:
        return cam(inputs, [ClassifierOutputTarget(each) for each in target.tolist()])
