"""Which class transformers 5.27.1 gives to which model. Classes are named without their final "Tokenizer"."""

GENERIC = "PreTrainedTokenizerFast"
GENERIC_NAMES = ("PreTrained", "TokenizersBackend", "PythonBackend", "MistralCommonBackend", "Bloom")

# Each class that tomak has, with the model types that get it if no file names a class.
SUPPORTED = {
    "Albert": "albert yoso",
    "Bart": "florence2",
    "Barthez": "barthez",
    "Bert": (
        "align bark bert blip bros chinese_clip convbert electra ernie flava git grounding-dino layoutlm "
        "megatron-bert mm-grounding-dino nezha nomic_bert qdqbert realm retribert squeezebert tvp vilt "
        "visual_bert"
    ),
    "BigBird": "big_bird",
    "Blenderbot": "blenderbot",
    "ByT5": "byt5",
    "Camembert": "camembert",
    "CLIP": "aimv2 clip clipseg groupvit omdet-turbo oneformer owlv2 owlvit sam3 sam3_video xclip",
    "CodeGen": "",
    "CodeLlama": "code_llama",
    "Cohere": "aya_vision cohere cohere2",
    "ConvBert": "",
    "Deberta": "deberta",
    "DebertaV2": "deberta-v2",
    "DistilBert": "distilbert",
    "DPRContextEncoder": "",
    "DPRQuestionEncoder": "dpr",
    "Electra": "",
    "Ergo": "ergo",
    "Esm": "esm",
    "Esmc": "esmc esmfold2",
    "FNet": "fnet",
    "Funnel": "funnel",
    "Gemma": (
        "diffusion_gemma gemma gemma2 gemma3 gemma3_text gemma3n gemma3n_text recurrent_gemma shieldgemma2 t5gemma zaya"
    ),
    "GPT2": (
        "blip-2 codegen dbrx emu3 gpt2 gpt_neo gptj hyperclovax_vision_v2 instructblip instructblipvideo jais2 "
        "opt phi starcoder2"
    ),
    "GPTNeoX": "falcon_mamba gpt_neox mamba mamba2 mpt olmo olmoe rwkv xlstm",
    "Herbert": "herbert",
    "Lasr": "lasr_ctc lasr_encoder",
    "LED": "led",
    "Llama": "idefics idefics2",
    "Longformer": "",
    "Lxmert": "lxmert",
    "M2M100": "m2m_100",
    "Marian": "marian",
    "MBart": "mbart",
    "MBart50": "mbart50",
    "MobileBert": "mobilebert",
    "MPNet": "mpnet",
    "MT5": "",
    "Mvp": "mvp",
    "Nllb": "nllb nllb-moe",
    "Nougat": "nougat pp_formulanet",
    "OpenAIGPT": "openai-gpt",
    "Parakeet": (
        "granite_speech5_ctc nemotron3_5_asr nemotron_asr_streaming omniasr_ctc parakeet_ctc parakeet_rnnt parakeet_tdt"
    ),
    "Pegasus": "pegasus",
    "Qwen2": (
        "audioflamingo3 colqwen2 cosmos3_omni dots3_note fun_asr_nano hunyuan_vl internvl lighton_ocr "
        "llava_onevision1_5 moss_transcribe_diarize ovis2 qianfan_ocr qwen2 qwen2_5_omni qwen2_5_vl qwen2_audio "
        "qwen2_moe qwen2_vl qwen3 qwen3_asr qwen3_moe qwen3_next qwen3_omni_moe qwen3_vl qwen3_vl_moe vibevoice"
    ),
    "Qwen3_5": (
        "qwen3_5 qwen3_5_moe qwen3_5_moe_text qwen3_5_text qwen4 qwen4_exp qwen4_moe qwen4_moe_text qwen4_text"
    ),
    "Reformer": "reformer",
    "RemBert": "rembert",
    "Roberta": "bart bridgetower clap data2vec-text ibert lilt longformer mega mra roberta roberta-prelayernorm",
    "Siglip2": "siglip2",
    "SqueezeBert": "",
    "T5": "mt5 musicgen musicgen_melody switch_transformers t5",
    "Tipsv2": "tipsv2",
    "VideoPrism": "videoprism",
    "Wav2Vec2CTC": "data2vec-audio hubert unispeech unispeech-sat wav2vec2 wav2vec2-bert wav2vec2-conformer",
    "Whisper": "whisper",
    "XGLM": "xglm",
    "XLMRoberta": "gte jina_embeddings_v3 metaclip_2 trocr xlm-roberta xmod",
    "XLNet": "xlnet",
}

# These classes do work in Python that no tokenizer.json describes, and that tomak does not repeat.
REFUSED = {
    "Bartpho": "bartpho",
    "BertGeneration": "bert-generation",
    "BertJapanese": "bert-japanese",
    "Bertweet": "bertweet",
    "BioGpt": "biogpt",
    "BlenderbotSmall": "blenderbot-small",
    "Canine": "canine",
    "Clvp": "clvp",
    "Cpm": "cpm",
    "CpmAnt": "cpmant",
    "CTRL": "ctrl",
    "Dia": "dia",
    "DPRReader": "",
    "FastSpeech2Conformer": "fastspeech2_conformer",
    "Flaubert": "flaubert",
    "FSMT": "fsmt",
    "GPTNeoXJapanese": "gpt_neox_japanese",
    "GPTSw3": "gpt-sw3",
    "LayoutLMv2": "layoutlmv2",
    "LayoutLMv3": "layoutlmv3",
    "LayoutXLM": "layoutxlm",
    "Luke": "luke",
    "MarkupLM": "markuplm",
    "Mgpstr": "mgp-str",
    "MLuke": "mluke",
    "MyT5": "myt5",
    "Perceiver": "perceiver",
    "Phobert": "phobert",
    "PLBart": "plbart",
    "Pop2Piano": "",
    "ProphetNet": "prophetnet",
    "Rag": "rag",
    "RoCBert": "roc_bert",
    "RoFormer": "roformer",
    "SeamlessM4T": "seamless_m4t seamless_m4t_v2",
    "Siglip": "siglip",
    "Speech2Text": "speech_to_text",
    "SpeechT5": "speecht5",
    "Splinter": "splinter",
    "Tapas": "tapas",
    "Udop": "udop",
    "Vits": "vits",
    "Wav2Vec2PhonemeCTC": "wav2vec2_phoneme",
    "XLM": "xlm",
}

# These model types get the generic class, whichever class their files name.
_ALWAYS_GENERIC = (
    "EvollaModel arctic aria beam bigbird_pegasus canary chatlm cohere_asr ernie4_5 ernie4_5_moe flex_olmo fuyu "
    "glm glm4 glm4_moe glm4_moe_lite glm4v glm4v_moe glm_image glmasr got_ocr2 gpt_bigcode gradium_phonon_tts "
    "granite granitemoe granitemoehybrid granitemoeshared h2ovl_chat hyperclovax hyperclovax_vlm internlm2 "
    "internlm3 iquestcoder jamba kimi_k25 kimi_linear kosmos-2 llava llava_next mimo_v2_flash minicpm3 "
    "minicpm_ocr minicpmv minicpmv4_6 minicpmv4_7 minimax_m2 ministral ministral3 mistral mistral3 mistral_large4 "
    "mixtral modernbert modernbert-decoder molmo molmo2 nemo_speechlm nemotron nvfp4 nystromformer olmo2 olmo3 "
    "olmo_hybrid omniasr opencua openvla paddleocr_vl pegasus_x persimmon phi3 phi3_v phimoe pix2struct pixtral "
    "pocket_tts smolvlm stablelm step3_vl umt5 vipllava voxtral voxtral_realtime xlm-roberta-xl"
)
# These get the class of their type, whichever class their files name.
OVERRULING = ("hyperclovax_vision_v2", "qwen2", "qwen3_5", "qwen3_5_moe", "qwen3_5_moe_text", "qwen4_exp", "siglip2")

CLASS_OF_TYPE = dict.fromkeys(_ALWAYS_GENERIC.split(), GENERIC) | {
    model_type: name for name, types in (SUPPORTED | REFUSED).items() for model_type in types.split()
}

# The generic class needs a tokenizer.json. Where these model types have none, this class reads their older files.
READER_OF_TYPE = {"gpt_bigcode": "GPT2", "longt5": "T5", "umt5": "T5", "xlm-roberta-xl": "XLMRoberta"}
