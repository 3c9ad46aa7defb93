from .corpus.conll import ConllCorpus as ConllCorpus
from .corpus.sentence import Sentence as Sentence
from .loading import load as load
from .parser.parser import Parser as Parser
from .parser.text_corpus import TextCorpus as TextCorpus
from .pas.categories import Structure as Structure
from .pas.model import PasModel as PasModel
from .pas.objective import PasObjective as PasObjective
from .pas.structure_sentences import sentence_from_structures as sentence_from_structures
from .pas.structures import find_structures as find_structures
from .phrases.index import PhraseIndex as PhraseIndex
from .simd.dispatch import instruction_set as instruction_set
from .skipgram.dependency_skip_gram import DependencySkipGram as DependencySkipGram
from .skipgram.objective import Objective as Objective
from .skipgram.roles import RoleVectors as RoleVectors
from .skipgram.worel import WoRel as WoRel

__version__: str
