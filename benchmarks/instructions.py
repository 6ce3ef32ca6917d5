"""How well the embedded reader finds an instruction's kind, on model-written wordings that it has not seen.

python -m benchmarks.instructions [DATA_OF_LOCAL_EDITS]
"""

import sys

from editharness import Harness, read_tasks
from editharness.judging.small.reading import read_without_judge

# What each must be read as asking for.
WORDINGS = {
    "local": [
        "Put a red bow on the kitten, keeping the rest of the image unchanged.",
        "Remove the bicycle. Do not change anything else.",
        "Change the sign to read EXIT and leave everything else exactly as it is",
        "Add the word 'fresh' in small letters at the bottom right.",
        "Please swap the laptop for a typewriter. Match the light, keep the colours, make it look real.",
        "I shot this at my sister's wedding. Could you take out the waiter behind her? Thanks!",
        "Make the cup red; keep the sign.",
        "把杯子变成红色，保持图片其余部分不变",  # noqa: RUF001
        "去掉桌子上的花瓶",
        "Ersetze das Pferd durch ein Fahrrad",
        "Quita el coche de la calle, sin cambiar nada más",
        "猫に帽子をかぶせてください",
        "Замени яблоко на грушу",
    ],
    "tone": [
        "Make the image very slightly warmer.",
        "Brighten it a little, keeping the rest unchanged.",
        "a bit more contrast please",
        "Give the photo a red tint.",
        "Cool the colour temperature down",
        "Colourise this photo naturally.",
        "Give the background a green tint.",
        "稍微调暗一些",
        "Aumenta un po' il contrasto",
    ],
    "restore": [
        "Upscale this photo 2x.",
        "Remove the noise from this picture without changing its content.",
        "Get rid of the JPEG compression artifacts.",
        "Restore the fine detail of this low-resolution image.",
        "This scan is grainy. Clean it up.",
        "Make this photo sharper",
        "给这张图降噪",
        "Améliore la netteté de la photo",
    ],
    "blur": [
        "Blur this photo.",
        "Apply a strong blur to everything",
        "将整张图片模糊处理",
        "Sfoca l'immagine",
    ],
    "frame": [
        "Crop the picture to the cat's face.",
        "Zoom in by 5%.",
        "Crop a little off each side",
        "Flip the photo left to right",
        "把图片裁成正方形",
    ],
    "redraw": [
        "Make a bobblehead figurine of this man on a desk.",
        "Turn it into a vintage travel poster with a title.",
        "Show the same building from the other side.",
        "Repaint this as an oil painting",
        "把这张图变成卡通风格",
    ],
    "transparency": ["Cut out the mug and drop the backdrop.", "Give the logo a transparent background."],
    "none": ["Leave it exactly as it is.", "Don't change anything."],
}
# These lift a floor, so finding one that was not asked for is an error too.
EXCUSES = ("tone", "restore", "frame", "none")

if __name__ == "__main__":
    models = Harness().models
    cases = [(wanted, text) for wanted, texts in WORDINGS.items() for text in texts]
    cases += [("local", task.instruction) for path in sys.argv[1:] for task in read_tasks(path)]
    right = 0
    for wanted, text in cases:
        intent = read_without_judge(models, text)
        if intent.asks_for(wanted) and not (wanted == "local" and intent.asks_for(*EXCUSES)):
            right += 1
        else:
            print(f"wanted {wanted}, read {intent}: {text}")
    print(f"{right} of {len(cases)} are read rightly")
